//! No secret appears in any output, even when a server repeats it.

use base64::{Engine, prelude::BASE64_STANDARD};
use sap_simulator::Reply;

use super::{proxy::PROXY_PASSWORD, *};

const HEADER_VALUE: &str = "gateway-key-91c";

/// Searches stdout and stderr for every secret that these tests use or the simulator issues.
#[track_caller]
pub fn assert_none_shown(connector: &Connector, run: &Run) {
    let basic = |user: &str, password: &str| {
        BASE64_STANDARD
            .encode(format!("{user}:{password}"))
            .replace('=', "")
    };
    let mut secrets = vec![
        basic("USER", PASSWORD),
        basic(CLIENT_ID, CLIENT_SECRET),
        basic("courier", PROXY_PASSWORD),
    ];
    let issued = ["bearer-", "session-"];
    let encoded = ["a%2Bb%2Fc", "pr0xy"];
    secrets.extend(
        [PASSWORD, CLIENT_SECRET, API_KEY, HEADER_VALUE]
            .iter()
            .chain(&issued)
            .chain(&encoded)
            .map(|secret| secret.to_string()),
    );
    let key = connector.config["credentials"]["private_key"]
        .as_str()
        .unwrap_or_default();
    secrets.extend(
        key.lines()
            .filter(|line| line.len() == 64)
            .map(String::from),
    );
    for secret in secrets {
        for output in [&run.stdout, &run.stderr] {
            assert!(!output.contains(&secret), "{secret} is in:\n{output}");
        }
    }
}

/// Adds a secret header, so that every kind of secret is in play.
pub fn add_header(connector: &mut Connector) {
    connector.config["headers"] = json!([{"name": "X-Gateway-Key", "value": HEADER_VALUE}]);
}

/// All that a server could know of the caller, with an escape sequence for good measure.
fn echo(request: &Request) -> String {
    let values = ["authorization", "apikey", "cookie", "x-gateway-key"]
        .map(|name| request.header(name).unwrap_or_default());
    let basic = values[0]
        .strip_prefix("Basic ")
        .map(|pair| BASE64_STANDARD.decode(pair).unwrap());
    let pair = String::from_utf8(basic.unwrap_or_default()).unwrap();
    format!(
        "Echo \u{1b}[2J {} {pair} {}",
        values.join(" "),
        request.body
    )
}

#[test]
fn secrets_that_a_server_repeats_are_masked() {
    type Echo = fn(String) -> Reply;
    fn error(text: String) -> Value {
        json!({"error": {"code": text, "message": {"value": text}, "innererror": {"transactionid": text}}})
    }
    let replies: [Echo; 5] = [
        |text| Reply::json(400, error(text)),
        |text| Reply::json(200, error(text)).header("retry-after", "86400"),
        |text| {
            Reply::json(
                401,
                json!({"error": "invalid_client", "error_description": text}),
            )
        },
        |text| {
            let escaped: String = (text.chars().filter(|c| !c.is_control()))
                .map(|c| format!("&#{};", u32::from(c)))
                .collect();
            Reply::new(
                403,
                "text/html",
                format!("<html><title>{escaped}</title></html>"),
            )
        },
        |text| Reply::new(503, "text/plain", text).header("retry-after", "86400"),
    ];
    let (basic, oauth) = (basic_sap(), Simulator::start(oauth_system()));
    let keyed = Simulator::start(system(Logon::ApiKey(API_KEY.into())));
    let mut in_body = oauth_credentials(&oauth);
    in_body["client_authentication"] = "body".into();
    // From the third request on there is a token and a session cookie to repeat.
    let setups = [
        (&basic, json!({}), 3),
        (&keyed, json!({"credentials": {"api_key": API_KEY}}), 3),
        (&oauth, json!({"credentials": oauth_credentials(&oauth)}), 3),
        (&oauth, json!({"credentials": oauth_credentials(&oauth)}), 1),
        (&oauth, json!({"credentials": in_body}), 1),
    ];
    let mut masked_runs = 0;
    for (sap, settings, first) in setups {
        for (reply, command) in replies
            .iter()
            .flat_map(|reply| [(*reply, "check"), (*reply, "read")])
        {
            let mut requests = 0;
            sap.on_request(move |request, _| {
                requests += 1;
                (requests >= first).then(|| Fault::Reply(reply(echo(request))))
            });
            let mut connector = Connector::to(sap, settings.clone());
            add_header(&mut connector);
            let run = if command == "read" {
                read(&mut connector)
            } else {
                connector.run(&["check", "--debug"])
            };
            assert_none_shown(&connector, &run);
            assert!(!run.stdout.contains("\\u001b") && !run.stderr.contains('\u{1b}'));
            masked_runs += usize::from(run.stdout.contains("Echo") && run.stdout.contains("***"));
        }
    }
    // All but the replies of status 200 to a token request, which are never quoted.
    assert_eq!(masked_runs, 46);
}
