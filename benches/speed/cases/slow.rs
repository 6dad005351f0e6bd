//! Against a slow server, where the task is to keep every allowed request busy with useful work.

use chrono::{DateTime, TimeDelta, Utc};
use sap_simulator::{Edm, Property, Version};
use serde_json::json;

use crate::meter::Run;
use crate::report::{Report, Target};
use crate::systems::{PAGE_ROWS, SEED, SLOW, USUAL_TYPES, Workload, columns, document, get};
use crate::{Result, Settings};

/// The two sizes, in full pages for each allowed request.
const ROUNDS: [usize; 2] = [5, 10];
const REQUESTS: [usize; 2] = [4, 16];
const OTHER_KEYS_TARGET: f64 = 75.0;
/// The cost model does not look at a row's width, so sets that only differ in key are narrow.
const WIDTH: usize = 10;

/// Four requests against one.
pub fn speedup(settings: &Settings, report: &mut Report) -> Result {
    for rows in [100_000, 140_000].map(|rows| settings.scaled(rows)) {
        let orders = Workload::orders(rows);
        let (one, four) = (read(&orders, 1)?, read(&orders, 4)?);
        report.add(
            rows,
            "rows/s with 1 request",
            one.rows_per_second(),
            Target::None,
            &one,
        );
        let figure = "times that with 4";
        report.add(
            rows,
            figure,
            one.wall / four.wall,
            Target::AtLeast(3.0),
            four,
        );
    }
    Ok(())
}

/// A plain key, and what reading by it costs SAP.
pub fn orders(settings: &Settings, report: &mut Report) -> Result {
    for (requests, target) in REQUESTS.into_iter().zip([85.0, 80.0]) {
        let mut smaller = None;
        for rows in sizes(settings, requests) {
            let orders = Workload::orders(rows);
            add_share(report, requests, &read(&orders, requests)?, target);
            let cost = orders.sap.counters().cost.as_secs_f64();
            let added = 100.0 * (cost / pages_cost(rows) - 1.0);
            report.add(
                rows,
                "% added to the pages' cost",
                added,
                Target::AtMost(10.0),
                "",
            );
            let per_row = cost / rows as f64;
            if let Some(smaller) = smaller.replace(per_row) {
                let figure = "growth of the cost per row";
                report.add(rows, figure, per_row / smaller, Target::AtMost(1.05), "");
            }
        }
    }
    Ok(())
}

/// A composite key with four rows to each value of its first part.
pub fn items(settings: &Settings, report: &mut Report) -> Result {
    let key = [Property::alpha("Document", 10), Property::alpha("Item", 6)];
    other_keys(settings, report, |rows| {
        Workload::custom(keyed_by(&key), |table| table.generate(rows, SEED))
    })
}

/// A composite key whose first parts have only a few values each.
pub fn ledger(settings: &Settings, report: &mut Report) -> Result {
    let key = [
        Property::string("CompanyCode", 4),
        Property::string("FiscalYear", 4),
        Property::alpha("Document", 10),
    ];
    other_keys(settings, report, |rows| {
        let row = |index: usize| {
            let group = 12 * index / rows;
            let (company, year) = (
                (1010 + group / 4).to_string(),
                (2021 + group % 4).to_string(),
            );
            json!({"CompanyCode": company, "FiscalYear": year, "Document": index + 1})
        };
        Workload::custom(keyed_by(&key), |table| table.with_rows((0..rows).map(row)))
    })
}

/// A random GUID as the key.
pub fn guids(settings: &Settings, report: &mut Report) -> Result {
    let key = [Property::new("UUID", Edm::Guid)];
    other_keys(settings, report, |rows| {
        Workload::custom(keyed_by(&key), |table| table.generate(rows, SEED))
    })
}

/// Number ranges of very different lengths, a hundred million apart.
pub fn gaps(settings: &Settings, report: &mut Report) -> Result {
    other_keys(settings, report, |rows| {
        let row = |index: usize| json!({"Document": index.ilog2() as usize * 100_000_000 + index});
        Workload::custom(document(WIDTH, &USUAL_TYPES), |table| {
            table.with_rows((1..=rows).map(row))
        })
    })
}

/// A second sync that finds half of the rows changed, scattered over the whole key.
pub fn incremental(settings: &Settings, report: &mut Report) -> Result {
    // Generated stamps lie in 2019 to 2024, so a first sync at this time leaves half for the next.
    let first_sync: DateTime<Utc> = "2022-01-01T00:00:00Z".parse()?;
    for requests in REQUESTS {
        for rows in sizes(settings, requests) {
            let mut properties = document(WIDTH, &USUAL_TYPES);
            properties.push(Property::new("LastChangeDateTime", Edm::DateTimeOffset));
            let mut workload = Workload::custom(properties, |table| table.generate(2 * rows, SEED));
            workload.sync_mode = "incremental";
            let sap = &workload.sap;
            let changed_since = |time: DateTime<Utc>| -> Result<usize> {
                let service = sap.service_url("ZBENCH_SRV", Version::V4);
                let time = time.format("%FT%TZ");
                Ok(get(&format!(
                    "{service}/Rows/$count?$filter=LastChangeDateTime ge {time}"
                ))?
                .parse()?)
            };
            let expected =
                changed_since(first_sync)?..=changed_since(first_sync - TimeDelta::hours(2))?;

            sap.with(|system| system.clock.set(first_sync));
            let mut connector = workload.connector()?;
            connector.allow_requests(requests);
            connector.continue_from(&connector.read()?)?;
            sap.with(|system| system.clock.set(Utc::now()));
            connector.warm_up(SLOW)?;
            let run = connector.read()?;
            if !expected.contains(&run.rows) {
                return Err(format!("{} rows came, not {expected:?}", run.rows).into());
            }
            add_share(report, requests, &run, OTHER_KEYS_TARGET);
        }
    }
    Ok(())
}

/// An initial load, whose pages can only be asked for one after another.
pub fn odp(settings: &Settings, report: &mut Report) -> Result {
    for rows in sizes(settings, 1) {
        add_share(report, 1, &read(&Workload::odp(rows), 4)?, 85.0);
    }
    Ok(())
}

fn other_keys(
    settings: &Settings,
    report: &mut Report,
    workload: impl Fn(usize) -> Workload,
) -> Result {
    for requests in REQUESTS {
        for rows in sizes(settings, requests) {
            add_share(
                report,
                requests,
                &read(&workload(rows), requests)?,
                OTHER_KEYS_TARGET,
            );
        }
    }
    Ok(())
}

fn keyed_by(key: &[Property]) -> Vec<Property> {
    let key = key.iter().cloned().map(Property::key);
    key.chain(columns(WIDTH, &USUAL_TYPES)).collect()
}

fn sizes(settings: &Settings, requests: usize) -> [usize; 2] {
    ROUNDS.map(|rounds| settings.scaled(rounds * requests * PAGE_ROWS))
}

fn read(workload: &Workload, requests: usize) -> Result<Run> {
    let mut connector = workload.connector()?;
    connector.allow_requests(requests);
    connector.warm_up(SLOW)?;
    let run = connector.read()?.with_rows(workload.rows)?;
    let peak = workload.sap.counters().peak_concurrency;
    if peak > requests {
        return Err(format!("{peak} requests ran at once, with {requests} allowed").into());
    }
    Ok(run)
}

/// The seconds that SAP spends on these rows in full pages, with no other request.
fn pages_cost(rows: usize) -> f64 {
    let pages = rows.div_ceil(PAGE_ROWS);
    (SLOW.per_request * pages as u32 + SLOW.per_row * rows as u32).as_secs_f64()
}

/// Reports the run's rate as a share of the best that this many requests could do.
fn add_share(report: &mut Report, requests: usize, run: &Run, target: f64) {
    let share = 100.0 * pages_cost(run.rows) / requests as f64 / run.wall;
    let figure = format!("% of the limit at {requests} in flight");
    report.add(run.rows, &figure, share, Target::AtLeast(target), run);
}
