//! Against a server that costs nothing, where the connector itself is the limit.

use sap_simulator::{Cost, Edm, Property, Version};
use serde_json::json;

use crate::meter::{MB, Run};
use crate::peers::{Peers, READERS};
use crate::report::{Report, Target};
use crate::systems::{
    ORDER_SERVICE, ORDERS, PAGE_ROWS, PASSWORD, USER, USUAL_TYPES, Workload, document, get,
};
use crate::{Result, Settings};

const MEMORY_LIMIT: Target = Target::AtMost(128.0);
/// Peak memory counts as the same within this factor.
const FLAT: Target = Target::AtMost(1.15);
/// With fewer rows, the peers' start-up decides which looks fastest.
const ROWS_TO_RANK_PEERS: usize = 50_000;
const SLOW_READER_BYTES_PER_SECOND: f64 = 50.0 * MB;

/// A name, the rows that make about as many bytes as 100,000 orders, and how to set them up.
type Shape = (&'static str, usize, fn(usize) -> Result<Workload>);

const SHAPES: [Shape; 10] = [
    ("V4", 130_000, |rows| Ok(Workload::orders_v4(rows))),
    ("gzip", 100_000, gzipped),
    ("TLS", 100_000, Workload::orders_tls),
    ("5 columns", 750_000, |rows| {
        Ok(Workload::generated(rows, 5, &USUAL_TYPES))
    }),
    ("398 columns", 22_000, |rows| Ok(wide(rows))),
    ("numbers", 130_000, |rows| {
        let types = [
            Edm::Decimal,
            Edm::Decimal,
            Edm::Int32,
            Edm::Int64,
            Edm::Double,
        ];
        Ok(Workload::generated(rows, 60, &types))
    }),
    ("dates", 90_000, |rows| {
        let types = [Edm::Date, Edm::DateTimeOffset, Edm::Date, Edm::Time];
        Ok(Workload::generated(rows, 60, &types))
    }),
    ("long non-ASCII text", 100_000, |rows| Ok(long_text(rows))),
    ("expand", 33_000, expanded),
    ("ODP", 100_000, |rows| Ok(Workload::odp(rows))),
];

/// A full load of orders by the connector and by each peer.
pub fn against_peers(settings: &Settings, report: &mut Report) -> Result {
    let peers = Peers::find(settings)?;
    let mut readers = READERS.to_vec();
    for rows in [100_000, 1_000_000].map(|rows| settings.scaled(rows)) {
        let orders = Workload::orders(rows);
        let ours = read(&orders, settings)?;
        report.add(rows, "rows/s", ours.rows_per_second(), Target::None, &ours);

        let service = orders.sap.service_url(ORDER_SERVICE, Version::V2);
        warm_up_for_peers(&orders, &service)?;
        let mut runs = Vec::new();
        for &(name, script) in &readers {
            let run = peers
                .run(script, &[&service, ORDERS, USER, PASSWORD])?
                .with_rows(rows)?;
            report.add(
                rows,
                &format!("rows/s of {name}"),
                run.rows_per_second(),
                Target::None,
                &run,
            );
            runs.push(((name, script), run));
        }
        let fastest = runs
            .into_iter()
            .min_by(|(_, a), (_, b)| a.wall.total_cmp(&b.wall));
        let (reader @ (name, _), theirs) = fastest.ok_or("no peer")?;
        let (speed, thrift) = (theirs.wall / ours.wall, theirs.cpu / ours.cpu);
        report.add(
            rows,
            &format!("times the speed of {name}"),
            speed,
            Target::AtLeast(12.0),
            "",
        );
        report.add(
            rows,
            &format!("CPU of {name} over ours"),
            thrift,
            Target::AtLeast(9.0),
            "",
        );
        // The slower peers would take minutes at the larger size.
        if rows >= ROWS_TO_RANK_PEERS {
            readers = vec![reader];
        }
    }
    Ok(())
}

/// Other protocols and kinds of row, in MB of uncompressed reply a second, against plain orders.
pub fn shapes(settings: &Settings, report: &mut Report) -> Result {
    let throughput = |workload: Workload| -> Result<(f64, Run)> {
        let run = read(&workload, settings)?;
        Ok((
            workload.sap.counters().plain_bytes_sent as f64 / MB / run.wall,
            run,
        ))
    };
    for factor in [1, 3] {
        let rows = settings.scaled(100_000 * factor);
        let (plain, run) = throughput(Workload::orders(rows))?;
        report.add(rows, "MB/s of V2 orders", plain, Target::None, run);
        for (name, rows, workload) in SHAPES {
            let rows = settings.scaled(rows * factor);
            let (rate, run) = throughput(workload(rows)?)?;
            let figure = format!("{name}, % of that");
            report.add(
                rows,
                &figure,
                100.0 * rate / plain,
                Target::AtLeast(50.0),
                run,
            );
        }
    }
    Ok(())
}

/// Peak memory with default settings, at one size and at ten times that.
pub fn memory(settings: &Settings, report: &mut Report) -> Result {
    let mut peaks = |name: &str, rows, workload: fn(usize) -> Workload, reader_limit| -> Result {
        let mut smaller = None;
        for rows in [rows, 10 * rows].map(|rows| settings.scaled(rows)) {
            let workload = workload(rows);
            let mut connector = workload.connector()?;
            connector.warm_up(Cost::default())?;
            connector.reader_limit = reader_limit;
            let run = connector.read()?.with_rows(rows)?;
            report.add(
                rows,
                &format!("{name}, peak MB"),
                run.peak_mb,
                MEMORY_LIMIT,
                &run,
            );
            if let Some(smaller) = smaller.replace(run.peak_mb) {
                let figure = format!("{name}, growth at ten times the rows");
                report.add(rows, &figure, run.peak_mb / smaller, FLAT, "");
            }
        }
        Ok(())
    };
    peaks("orders", 100_000, Workload::orders, None)?;
    peaks(
        "slow reader",
        60_000,
        Workload::orders,
        Some(SLOW_READER_BYTES_PER_SECOND),
    )?;
    peaks("398 columns", 20_000, wide, None)?;
    peaks("ODP", 60_000, Workload::odp, None)
}

fn read(workload: &Workload, settings: &Settings) -> Result<Run> {
    let connector = workload.connector()?;
    connector.warm_up(Cost::default())?;
    Run::median(settings.runs, || connector.read()?.with_rows(workload.rows))
}

/// Has the simulator render the pages that the peers ask for, as it did for the connector.
fn warm_up_for_peers(orders: &Workload, service: &str) -> Result {
    let select = orders.sap.with(|system| {
        let names: Vec<&str> = system
            .table(ORDERS)
            .properties()
            .iter()
            .map(Property::name)
            .collect();
        names.join(",")
    });
    for skip in (0..orders.rows).step_by(PAGE_ROWS) {
        get(&format!(
            "{service}/{ORDERS}?$format=json&$select={select}&$skip={skip}"
        ))?;
    }
    Ok(())
}

fn wide(rows: usize) -> Workload {
    Workload::generated(rows, 398, &USUAL_TYPES)
}

fn gzipped(rows: usize) -> Result<Workload> {
    let orders = Workload::orders(rows);
    orders.sap.with(|system| system.gzip = true);
    Ok(orders)
}

fn expanded(rows: usize) -> Result<Workload> {
    let mut orders = Workload::orders(rows);
    orders.settings["stream_settings"] = json!([{"entity_set": ORDERS, "expand": ["to_Item"]}]);
    Ok(orders)
}

fn long_text(rows: usize) -> Workload {
    const SENTENCE: &str = "Größere Lieferung – \"срочно\" – 納期を確認してください。\n";
    let mut properties = document(4, &USUAL_TYPES);
    properties.push(Property::new("LongText", Edm::String));
    let row =
        |index: usize| json!({"Document": index, "LongText": SENTENCE.repeat(10 + index % 30)});
    Workload::custom(properties, |table| table.with_rows((1..=rows).map(row)))
}
