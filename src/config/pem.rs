//! Reads certificates and keys from PEM text, whatever a form has done to its line breaks.

use base64::{Engine, prelude::BASE64_STANDARD};
use openssl::{
    asn1::Asn1Time,
    pkey::{PKey, Private},
    x509::X509,
};

use super::invalid;
use crate::error::Result;

const CERTIFICATE: &str = "credentials.certificate";
const PRIVATE_KEY: &str = "credentials.private_key";
const EXPIRY_WARNING_DAYS: u32 = 30;

/// A valid client certificate, the rest of its chain, and the key that belongs to it.
#[derive(Clone)]
pub struct ClientIdentity {
    /// The client's own certificate comes first.
    pub chain: Vec<X509>,
    pub key: PKey<Private>,
    /// The certificate's subject, such as `O=Example, CN=airbyte`.
    pub subject: String,
}

impl ClientIdentity {
    pub(super) fn parse(chain: &str, key: &str, warnings: &mut Vec<String>) -> Result<Self> {
        let mut chain = certificates(chain, CERTIFICATE)?;
        let key = private_key(key)?;
        let own = chain
            .iter()
            .position(|certificate| certificate.public_key().is_ok_and(|own| own.public_eq(&key)))
            .ok_or_else(|| {
                invalid(
                    PRIVATE_KEY,
                    "does not match the certificate. Give the key that its signing request was made with.",
                )
            })?;
        chain[..=own].rotate_right(1);
        check_dates(&chain[0], warnings)?;
        let subject = subject(&chain[0]);
        Ok(Self {
            chain,
            key,
            subject,
        })
    }
}

/// All certificates in the text; at least one.
pub(super) fn certificates(text: &str, field: &str) -> Result<Vec<X509>> {
    blocks(text)
        .filter(|(label, _)| label.ends_with("CERTIFICATE"))
        .map(|(_, body)| X509::from_der(&decode(body)?).ok())
        .collect::<Option<Vec<_>>>()
        .filter(|certificates| !certificates.is_empty())
        .ok_or_else(|| {
            invalid(
                field,
                "must be the whole text of a PEM certificate, from its BEGIN CERTIFICATE line to \
                 its END CERTIFICATE line, and not a file's name.",
            )
        })
}

fn private_key(text: &str) -> Result<PKey<Private>> {
    let block = blocks(text).find(|(label, _)| label.ends_with("KEY") && label.contains("PRIVATE"));
    if block.is_some_and(|(label, body)| label.contains("ENCRYPTED") || body.contains("Proc-Type:"))
    {
        return Err(invalid(
            PRIVATE_KEY,
            "is encrypted. Remove its passphrase with: openssl pkey -in key.pem -out plain.pem",
        ));
    }
    block
        .and_then(|(_, body)| PKey::private_key_from_der(&decode(body)?).ok())
        .ok_or_else(|| {
            invalid(
                PRIVATE_KEY,
                "must be the whole text of a PEM private key, from its BEGIN line to its END line. \
                 Convert a .pfx or .p12 file with: openssl pkcs12 -in file.pfx -nodes",
            )
        })
}

/// The label and the body of each block. A block that is cut off has an empty body.
fn blocks(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split("-----BEGIN").skip(1).filter_map(|block| {
        let (label, rest) = block.split_once("-----")?;
        Some((label, rest.split_once("-----END").unwrap_or_default().0))
    })
}

fn decode(body: &str) -> Option<Vec<u8>> {
    let body = body.replace("\\n", "").replace("\\r", "");
    let base64 = body.replace(|c: char| c.is_whitespace() || c == '\\', "");
    BASE64_STANDARD.decode(base64).ok()
}

fn check_dates(certificate: &X509, warnings: &mut Vec<String>) -> Result<()> {
    let (start, end) = (certificate.not_before(), certificate.not_after());
    let in_days = |days| Asn1Time::days_from_now(days);
    let renew =
        "Renew it, and give SAP the new one (CERTRULE, or the Maintain Communication Users app).";
    if in_days(0).is_ok_and(|now| end < now) {
        return Err(invalid(CERTIFICATE, format!("expired on {end}. {renew}")));
    }
    if in_days(0).is_ok_and(|now| start > now) {
        return Err(invalid(
            CERTIFICATE,
            format!("is not valid before {start}."),
        ));
    }
    if in_days(EXPIRY_WARNING_DAYS).is_ok_and(|soon| end < soon) {
        warnings.push(format!("The client certificate expires on {end}. {renew}"));
    }
    Ok(())
}

fn subject(certificate: &X509) -> String {
    let parts: Vec<_> = certificate
        .subject_name()
        .entries()
        .map(|entry| {
            let name = entry.object().nid().short_name().unwrap_or("?");
            format!(
                "{name}={}",
                String::from_utf8_lossy(entry.data().as_slice())
            )
        })
        .collect();
    parts.join(", ")
}
