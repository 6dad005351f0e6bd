//! What the connector costs where there are few rows or none.

use std::time::Duration;

use sap_simulator::{Cost, Service, Simulator, Size, System, Table, Version};
use serde_json::json;

use crate::connector::{self, Connector, last_message};
use crate::meter::Run;
use crate::peers::Peers;
use crate::report::{Report, Target};
use crate::systems::{
    ORDER_SERVICE, ORDERS, PASSWORD, SEED, USER, USUAL_TYPES, Workload, document, get, start,
};
use crate::{Result, Settings};

/// Many sets that each fit one page.
pub fn small_streams(settings: &Settings, report: &mut Report) -> Result {
    const REQUESTS: usize = 4;
    let rows_of = |index: usize| index % 50;
    for streams in [100, 200].map(|streams| settings.scaled(streams)) {
        let tables = (0..streams).map(|index| table(index, 20).generate(rows_of(index), SEED));
        let sap = start(System::new([Service::new("ZBENCH_SRV", tables)]));
        let mut connector = Connector::new(&sap, json!({"services": ["ZBENCH_SRV"]}))?
            .select("full_refresh", |_| true)?;
        connector.allow_requests(REQUESTS);
        connector.warm_up(Cost {
            per_request: Duration::from_millis(50),
            ..Cost::default()
        })?;
        let run = connector
            .read()?
            .with_rows((0..streams).map(rows_of).sum())?;
        let busy = 100.0 * sap.counters().cost.as_secs_f64() / REQUESTS as f64 / run.wall;
        report.add(
            streams,
            "% of the request limit in use",
            busy,
            Target::AtLeast(85.0),
            run,
        );
        let requests = (0..streams).map(|index| requests_for(&sap, &set_name(index)));
        let most = requests.max().unwrap_or_default() as f64;
        report.add(
            streams,
            "most requests for one set",
            most,
            Target::AtMost(3.0),
            "",
        );
    }
    Ok(())
}

/// A second sync of a set in which nothing has changed.
pub fn unchanged(settings: &Settings, report: &mut Report) -> Result {
    let sets_and_stamps = [
        ("API_BUSINESS_PARTNER", "A_BusinessPartner", 2.0),
        (ORDER_SERVICE, ORDERS, 3.0),
        ("API_PRODUCT_SRV", "A_Product", 3.0),
    ];
    for rows in [10_000, 100_000].map(|rows| settings.scaled(rows)) {
        for (service, set, stamps) in sets_and_stamps {
            let mut workload =
                Workload::new(System::standard(Size::each(rows), SEED), service, set);
            workload.sync_mode = "incremental";
            let mut connector = workload.connector()?;
            connector.continue_from(&connector.read()?.with_rows(rows)?)?;
            let run = connector.read()?.with_rows(0)?;
            let per_stamp = requests_for(&workload.sap, set) as f64 / stamps;
            report.add(
                rows,
                &format!("{set}, requests per stamp"),
                per_stamp,
                Target::AtMost(3.0),
                run,
            );
        }
    }
    Ok(())
}

/// The time from start to exit of the simplest command. It has no input, and so one size.
pub fn spec(_: &Settings, report: &mut Report) -> Result {
    let run = Run::median(21, || connector::job("spec").measure())?;
    last_message(&run, "spec").ok_or("spec gave no specification")?;
    report.add(1, "ms", 1000.0 * run.wall, Target::AtMost(20.0), run);
    Ok(())
}

/// `discover` on many services, against pyodata loading their `$metadata`.
pub fn discover(settings: &Settings, report: &mut Report) -> Result {
    const WIDTHS: [usize; 10] = [90, 70, 45, 30, 20, 15, 10, 10, 5, 5];
    let peers = Peers::find(settings)?;
    for count in [100, 200].map(|count| settings.scaled(count)) {
        let names: Vec<String> = (0..count)
            .map(|index| format!("ZBENCH{index}_SRV"))
            .collect();
        let sap = start(System::new(names.iter().enumerate().map(
            |(index, name)| {
                let sets = (index * WIDTHS.len()..).zip(WIDTHS);
                Service::new(name, sets.map(|(set, width)| table(set, width)))
            },
        )));
        let urls: Vec<String> = names
            .iter()
            .map(|name| sap.service_url(name, Version::V2))
            .collect();
        // Each document is generated once, so that neither program waits for the simulator.
        for (name, url) in names.iter().zip(&urls) {
            let document = get(&format!("{url}/$metadata"))?;
            sap.with(|system| system.service(name).metadata = Some(document));
        }

        let sets = count * WIDTHS.len();
        let connector = Connector::new(&sap, json!({ "services": names }))?;
        let ours = Run::median(settings.runs, || {
            let (run, streams) = connector.discover()?;
            Run {
                rows: streams.len(),
                ..run
            }
            .with_rows(sets)
        })?;
        let arguments: Vec<&str> = [USER, PASSWORD]
            .into_iter()
            .chain(urls.iter().map(String::as_str))
            .collect();
        let theirs = peers.run("load_pyodata.py", &arguments)?.with_rows(sets)?;
        report.add(
            count,
            "seconds of pyodata",
            theirs.wall,
            Target::None,
            &theirs,
        );
        let speed = theirs.wall / ours.wall;
        report.add(
            count,
            "times the speed of pyodata",
            speed,
            Target::AtLeast(10.0),
            ours,
        );
    }
    Ok(())
}

fn set_name(index: usize) -> String {
    format!("Set{index}")
}

fn table(index: usize, width: usize) -> Table {
    Table::new(&set_name(index), document(width, &USUAL_TYPES))
}

/// How many requests of the last run were for this set, its count included.
fn requests_for(sap: &Simulator, set: &str) -> usize {
    let log = sap.log();
    let paths = log.iter().map(|exchange| &exchange.request.path);
    paths
        .filter(|path| path.split('/').any(|segment| segment == set))
        .count()
}
