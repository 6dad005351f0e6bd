//! Which services and streams `discover` finds, and what a fault in one of them costs.

use sap_simulator::{
    Edm, Fault, Odp, Property, Scale, Service, ServiceStatus, Simulator, Size, System, Table,
    Version,
};
use serde_json::{Value, json};

use crate::reading::in_both_versions;
use crate::support::{Connector, Run};

/// Services that each have the set `Plant`, with one row that names its service.
pub fn plant_services(names: &[&str]) -> System {
    System::new(names.iter().map(|name| {
        let plants = Table::new("Plant", [Property::string("Id", 30).key()])
            .with_rows([json!({"Id": name})]);
        Service::new(name, [plants]).title(&format!("Plants of {name}"))
    }))
}

fn names(run: &Run) -> Vec<String> {
    let name = |it: &Value| {
        format!(
            "{}/{}",
            it["namespace"].as_str().unwrap(),
            it["name"].as_str().unwrap()
        )
    };
    run.streams().iter().map(name).collect()
}

/// Answers 404 to the V4 catalog, as a system does that has not published it.
pub fn close_v4_catalog(sap: &Simulator) {
    sap.on_request(|request, _| {
        (request.resource() == "ServiceGroups").then_some(Fault::Status(404))
    });
}

#[test]
fn the_default_services_give_their_sets_with_keys_and_sync_modes() {
    in_both_versions(1, json!({}), |_, connector| {
        let run = connector.discover().succeeded();
        let summary = |it: &Value| {
            let key = it["source_defined_primary_key"]
                .to_string()
                .replace(['[', ']', '"'], "");
            format!(
                "{}({key}) {}",
                it["name"].as_str().unwrap(),
                it["supported_sync_modes"].as_array().unwrap().len()
            )
        };
        assert_eq!(
            run.streams().iter().map(summary).collect::<Vec<_>>(),
            [
                "A_BusinessPartner(BusinessPartner) 2",
                "A_BusinessPartnerAddress(BusinessPartner,AddressID) 1",
                "A_BusinessPartnerRole(BusinessPartner,BusinessPartnerRole) 1",
                "A_SalesOrder(SalesOrder) 2",
                "A_SalesOrderItem(SalesOrder,SalesOrderItem) 1",
                "A_SalesOrderHeaderPartner(SalesOrder,PartnerFunction) 1",
                "A_Product(Product) 2",
                "A_ProductDescription(Product,Language) 1",
                "A_ProductPlant(Product,Plant) 1",
            ]
        );
    });
}

#[test]
fn the_catalog_stays_as_it_is() {
    let address = Edm::Complex("Address".into(), vec![Property::string("City", 40)]);
    let documents = Table::new(
        "Documents",
        [
            Property::alpha("Document", 10)
                .key()
                .label("Document Number"),
            Property::new("Uuid", Edm::Guid),
            Property::new("IsOpen", Edm::Boolean),
            Property::new("Lines", Edm::Int64),
            Property::new("Weight", Edm::Double),
            Property::decimal("Amount", 23, 2).scale(Scale::Variable),
            Property::decimal("Rate", 31, 14),
            Property::new("CreationDate", Edm::Date),
            Property::new("CreationTime", Edm::Time),
            Property::new("Posted", Edm::DateTime),
            Property::new("LastChangeDateTime", Edm::DateTimeOffset),
            Property::new("Hash", Edm::Binary),
            Property::new("Address", address),
        ],
    );
    let log = Table::new("Log", [Property::string("Text", 80).key()]).declared_key(&[]);
    let provider =
        Table::new("EntityOfZSTOCK", [Property::string("MATNR", 18).key()]).odp(Odp::default());
    let sap = Simulator::start(System::new([Service::new(
        "ZDOC_SRV",
        [documents, log, provider],
    )]));
    let run = Connector::to(&sap, json!({"services": ["ZDOC_SRV"]}))
        .discover()
        .succeeded();
    insta::assert_json_snapshot!(run.streams());
}

#[test]
fn an_inactive_default_service_costs_a_warning_while_one_is_active() {
    let sap = Simulator::start(System::standard(Size::each(1), 1));
    let deactivate =
        |name| sap.with(|system| system.service(name).status = ServiceStatus::Inactive);
    deactivate("API_PRODUCT_SRV");
    let connector = Connector::to(&sap, json!({}));
    let run = connector.discover().succeeded();
    assert_eq!(run.streams().len(), 6);
    assert!(
        run.logs()
            .contains("WARN The default service API_PRODUCT_SRV is left out."),
        "{}",
        run.logs()
    );

    let named = Connector::to(
        &sap,
        json!({"services": ["API_SALES_ORDER_SRV", "API_PRODUCT_SRV"]}),
    );
    assert!(
        named
            .discover()
            .failure("config_error")
            .starts_with("Service API_PRODUCT_SRV: ")
    );

    deactivate("API_SALES_ORDER_SRV");
    deactivate("API_BUSINESS_PARTNER");
    assert!(
        connector
            .discover()
            .failure("config_error")
            .contains("/IWFND/MAINT_SERVICE")
    );
}

#[test]
fn a_pattern_finds_services_on_every_page_of_both_catalogs() {
    let mut system = plant_services(&["ZA_SRV", "ZB_SRV", "ZC_SRV", "OTHER_SRV", "ZD_SRV"]);
    (system.catalog_page, system.path_prefix) = (2, "/gateway".into());
    let sap = Simulator::start(system);
    let run = Connector::to(&sap, json!({"services": ["ZD_SRV", "z*_srv", "ZA*"]}))
        .discover()
        .succeeded();
    assert_eq!(
        names(&run),
        [
            "ZD_SRV/Plant",
            "ZA_SRV/Plant_ZA_SRV",
            "ZB_SRV/Plant_ZB_SRV",
            "ZC_SRV/Plant_ZC_SRV"
        ]
        .into_iter()
        .map(str::to_owned)
        .chain(["za", "zb", "zc", "zd"].map(|it| format!("{it}_srv/Plant_{it}_srv")))
        .collect::<Vec<_>>()
    );
    assert!(!run.logs().contains("WARN"), "{}", run.logs());
    let metadata = sap
        .log()
        .into_iter()
        .filter(|it| it.request.resource() == "$metadata");
    assert_eq!(metadata.count(), 8);
}

#[test]
fn a_catalogs_links_to_another_host_lead_to_the_configured_one() {
    let sap = Simulator::start(plant_services(&["ZA_SRV"]));
    let elsewhere = Simulator::start(plant_services(&["ZA_SRV"]));
    let listing =
        json!({"d": {"results": [{"ServiceUrl": elsewhere.service_url("ZA_SRV", Version::V2)}]}});
    sap.on_request(move |request, _| {
        (request.resource() == "ServiceCollection")
            .then(|| Fault::Reply(sap_simulator::Reply::json(200, &listing)))
    });
    let run = Connector::to(&sap, json!({"services": ["/sap/opu/odata/*"]}))
        .discover()
        .succeeded();
    assert_eq!(names(&run), ["ZA_SRV/Plant"]);
    assert!(elsewhere.log().is_empty());
}

#[test]
fn one_closed_catalog_costs_a_warning_and_two_fail_with_the_remedy() {
    let sap = Simulator::start(plant_services(&["ZA_SRV"]));
    close_v4_catalog(&sap);
    let connector = Connector::to(&sap, json!({"services": ["Z*"]}));
    let run = connector.discover().succeeded();
    assert_eq!(names(&run), ["ZA_SRV/Plant"]);
    assert!(
        run.logs().contains("WARN The V4 service catalog is closed"),
        "{}",
        run.logs()
    );

    sap.with(|system| system.catalogs_open = false);
    let run = connector.discover();
    let message = run.failure("config_error");
    assert!(
        message.contains("Both service catalogs are closed") && message.contains("without `*`"),
        "{message}"
    );
}

#[test]
fn a_pattern_that_fits_nothing_fails_with_the_nearest_names() {
    let sap = Simulator::start(plant_services(&["ZPLANT_SRV"]));
    close_v4_catalog(&sap);
    let run = Connector::to(&sap, json!({"services": ["ZPLNAT_SRV*"]})).check();
    assert!(
        run.connection()
            .unwrap_err()
            .contains("Did you mean ZPLANT_SRV?")
    );
}

#[test]
fn a_found_service_that_is_forbidden_or_faulty_costs_a_warning() {
    let mut system = plant_services(&["ZA_SRV", "ZB_SRV", "ZC_SRV"]);
    system.service("ZA_SRV").status = ServiceStatus::Forbidden;
    system.service("ZB_SRV").metadata = Some("<Edmx><a></Edmx>".into());
    let sap = Simulator::start(system);
    let run = Connector::to(&sap, json!({"services": ["/sap/opu/odata/sap/Z*"]}))
        .discover()
        .succeeded();
    assert_eq!(names(&run), ["ZC_SRV/Plant"]);
    assert_eq!(
        run.logs()
            .matches("which a pattern found, is left out")
            .count(),
        2
    );
}

#[test]
fn a_passing_fault_fails_discover_rather_than_dropping_a_service() {
    let sap = Simulator::start(plant_services(&["ZA_SRV", "ZB_SRV"]));
    sap.on_request(|request, _| {
        request
            .path
            .contains("ZB_SRV")
            .then(|| Fault::RetryAfter(503, "86400".into()))
    });
    let run = Connector::to(&sap, json!({"services": ["Z*"]})).discover();
    run.failure("transient_error");
    assert_eq!(run.bodies("catalog").count(), 0);
}

#[test]
fn metadata_that_is_cut_off_is_fetched_again() {
    let sap = Simulator::start(plant_services(&["ZA_SRV"]));
    sap.on_request(|request, _| (request.number == 1).then_some(Fault::CutJson));
    let run = Connector::to(&sap, json!({"services": ["ZA_SRV"]}))
        .discover()
        .succeeded();
    assert_eq!(names(&run), ["ZA_SRV/Plant"]);
}

#[test]
fn a_read_loads_only_the_services_of_its_streams_and_keeps_their_names() {
    let sap = Simulator::start(plant_services(&["ZA_SRV", "ZB_SRV"]));
    for services in [["ZA_SRV", "ZB_SRV"], ["ZA_SRV", "ZB*"]] {
        let connector = Connector::to(&sap, json!({"services": services}));
        let catalog = connector.catalog(&["Plant_ZB_SRV"], "full_refresh");
        let earlier = sap.log().len();
        let run = connector.read(&catalog, &Value::Null).succeeded();
        assert_eq!(run.column("Plant_ZB_SRV", "Id"), ["ZB_SRV"]);
        let log = sap.log();
        let metadata: Vec<_> = log[earlier..]
            .iter()
            .filter(|it| it.request.resource() == "$metadata")
            .collect();
        assert!(matches!(*metadata, [only] if only.request.path.contains("ZB_SRV")));
    }
}

#[test]
fn a_stream_whose_service_has_gone_fails_alone() {
    let sap = Simulator::start(plant_services(&["ZA_SRV", "ZB_SRV"]));
    let connector = Connector::to(&sap, json!({"services": ["ZA_SRV", "ZB_SRV"]}));
    let catalog = connector.catalog(&["Plant", "Plant_ZB_SRV"], "full_refresh");
    sap.with(|system| system.service("ZA_SRV").status = ServiceStatus::Inactive);
    let run = connector.read(&catalog, &Value::Null);
    assert!(run.failure("config_error").contains("Service ZA_SRV"));
    assert!(run.records("Plant").is_empty());
    assert_eq!(run.column("Plant_ZB_SRV", "Id"), ["ZB_SRV"]);
}
