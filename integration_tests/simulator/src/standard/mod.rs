//! The three default services, in the shape of S/4HANA's, with seeded data.

mod business;
mod layout;

use fastrand::Rng;

use self::layout::Filling;
use crate::data::generate::{FIRST_DAY, HISTORY};
use crate::data::system::{Service, System};
use crate::data::table::Table;
use crate::data::value::{DAY, SECOND, Value};
use crate::odp::Odp;

const FIRST_PARTNER: usize = 1_000_001;
const NAMES: [&[&str]; 3] = [
    &[
        "Nordlicht",
        "Alpen",
        "Hansa",
        "Rhein",
        "Süd",
        "Atlas",
        "Delta",
        "Brücken",
    ],
    &[
        "Maschinenbau",
        "Logistik",
        "Handel",
        "Elektronik",
        "Werkzeuge",
        "Antriebe",
    ],
    &["GmbH", "AG", "KG", "& Co."],
];

/// How much data the default services hold. An order has one to three items.
#[derive(Debug, Clone, Copy)]
pub struct Size {
    /// Business partners, numbered from 1000001.
    pub partners: usize,
    /// Sales orders, numbered from 1.
    pub orders: usize,
    /// Products: numbers from 1, and every fourth a name such as `TG4`.
    pub products: usize,
}

impl Size {
    /// This many of each.
    pub fn each(count: usize) -> Self {
        Self {
            partners: count,
            orders: count,
            products: count,
        }
    }
}

impl System {
    /// `API_BUSINESS_PARTNER`, `API_SALES_ORDER_SRV` and `API_PRODUCT_SRV`, with pages of at most
    /// 5,000 rows. Rows were created in key order from 2019 to 2024, and half were edited later.
    pub fn standard(size: Size, seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        Self::new([
            Service::new("API_BUSINESS_PARTNER", partners(size, rng)).title("Business Partner"),
            Service::new("API_SALES_ORDER_SRV", orders(size, rng)).title("Sales Order"),
            Service::new("API_PRODUCT_SRV", products(size, rng)).title("Product Master"),
        ])
    }
}

impl Service {
    /// `ZSALES_ODP_SRV`, whose provider `EntityOfZSALESORDER` has sales orders of its own.
    pub fn order_extractor(count: usize, seed: u64) -> Self {
        let [mut table, ..] = orders(Size::each(count), &mut Rng::with_seed(seed));
        table.name = "EntityOfZSALESORDER".to_owned();
        table.navigations.clear();
        Self::new("ZSALES_ODP_SRV", [table.odp(Odp::default())]).title("Sales Order Extraction")
    }
}

/// When the row at `index` of `count` was created, and when it was edited, if ever.
fn history(index: usize, count: usize, rng: &mut Rng) -> (i64, Option<i64>) {
    let slot = (HISTORY - 30 * DAY) / count as i64;
    let created = FIRST_DAY + slot * index as i64 + rng.i64(0..slot);
    (created, rng.bool().then(|| created + rng.i64(0..30 * DAY)))
}

fn date(ticks: i64) -> Value {
    Value::Ticks(ticks / DAY * DAY)
}

fn time(ticks: i64) -> Value {
    Value::Ticks(ticks % DAY / SECOND * SECOND)
}

fn padded(number: usize, width: usize) -> Value {
    Value::text(format!("{number:0width$}"))
}

fn product(number: usize) -> Value {
    if number.is_multiple_of(4) {
        Value::text(format!("TG{number}"))
    } else {
        padded(number, 18)
    }
}

fn partners(size: Size, rng: &mut Rng) -> [Table; 3] {
    let count = size.partners;
    let own = [
        "BusinessPartner",
        "BusinessPartnerUUID",
        "BusinessPartnerFullName",
        "BusinessPartnerName",
        "OrganizationBPName1",
        "CreationDate",
        "CreationTime",
        "LastChangeDate",
        "LastChangeTime",
    ];
    let mut partners = Filling::new("A_BusinessPartner", &own, count, rng);
    let mut addresses = Filling::new(
        "A_BusinessPartnerAddress",
        &["BusinessPartner", "AddressID", "AddressUUID", "FullName"],
        count,
        rng,
    );
    let mut roles = Filling::new(
        "A_BusinessPartnerRole",
        &["BusinessPartner", "BusinessPartnerRole"],
        1,
        rng,
    );
    let role = Value::text("FLCU01");
    for index in 0..count {
        let key = padded(FIRST_PARTNER + index, 10);
        let name = Value::text(NAMES.map(|words| words[rng.usize(..words.len())]).join(" "));
        let (created, edited) = history(index, count, rng);
        for address in 0..rng.usize(1..=2) {
            addresses.add([
                key.clone(),
                padded(20_001 + 2 * index + address, 10),
                addresses.random(2, rng),
                name.clone(),
            ]);
        }
        roles.add([key.clone(), role.clone()]);
        let guid = partners.random(1, rng);
        partners.add([
            key,
            guid,
            name.clone(),
            name.clone(),
            name,
            date(created),
            time(created),
            edited.map_or(Value::Null, date),
            time(edited.unwrap_or(0)),
        ]);
    }
    let on = &[("BusinessPartner", "BusinessPartner")];
    let partners = partners
        .finish()
        .to_many("to_BusinessPartnerAddress", "A_BusinessPartnerAddress", on)
        .to_many("to_BusinessPartnerRole", "A_BusinessPartnerRole", on);
    [partners, addresses.finish(), roles.finish()]
}

fn orders(size: Size, rng: &mut Rng) -> [Table; 3] {
    let count = size.orders;
    let own = [
        "SalesOrder",
        "SoldToParty",
        "TotalNetAmount",
        "CreationDate",
        "SalesOrderDate",
        "PricingDate",
        "RequestedDeliveryDate",
        "BillingDocumentDate",
        "LastChangeDate",
        "LastChangeDateTime",
    ];
    let mut orders = Filling::new("A_SalesOrder", &own, count, rng);
    let mut items = Filling::new(
        "A_SalesOrderItem",
        &["SalesOrder", "SalesOrderItem", "Material"],
        count,
        rng,
    );
    let mut parties = Filling::new(
        "A_SalesOrderHeaderPartner",
        &["SalesOrder", "PartnerFunction", "Customer"],
        1,
        rng,
    );
    let pool = |count: usize, value: &dyn Fn(usize) -> Value| {
        (0..count.clamp(1, 10_000)).map(value).collect::<Vec<_>>()
    };
    let customers = pool(size.partners, &|index| padded(FIRST_PARTNER + index, 10));
    let materials = pool(size.products, &|index| product(index + 1));
    let (positions, sold_to) = (
        pool(3, &|index| padded(10 * (index + 1), 6)),
        Value::text("SP"),
    );
    for index in 0..count {
        let key = padded(index + 1, 10);
        let customer = &customers[rng.usize(..customers.len())];
        for position in &positions[..rng.usize(1..=3)] {
            items.add([
                key.clone(),
                position.clone(),
                materials[rng.usize(..materials.len())].clone(),
            ]);
        }
        parties.add([key.clone(), sold_to.clone(), customer.clone()]);
        let (created, edited) = history(index, count, rng);
        let (day, due) = (date(created), date(created + 7 * DAY));
        let (amount, stamp) = (
            orders.random(2, rng),
            Value::Ticks(edited.unwrap_or(created)),
        );
        orders.add([
            key,
            customer.clone(),
            amount,
            day.clone(),
            day.clone(),
            day,
            due.clone(),
            due,
            edited.map_or(Value::Null, date),
            stamp,
        ]);
    }
    let on = &[("SalesOrder", "SalesOrder")];
    [
        orders
            .finish()
            .to_many("to_Item", "A_SalesOrderItem", on)
            .to_many("to_Partner", "A_SalesOrderHeaderPartner", on),
        items.finish().to_one("to_SalesOrder", "A_SalesOrder", on),
        parties.finish().to_one("to_SalesOrder", "A_SalesOrder", on),
    ]
}

fn products(size: Size, rng: &mut Rng) -> [Table; 3] {
    let count = size.products;
    let mut products = Filling::new(
        "A_Product",
        &[
            "Product",
            "CreationDate",
            "LastChangeDate",
            "LastChangeDateTime",
        ],
        count,
        rng,
    );
    let mut descriptions =
        Filling::new("A_ProductDescription", &["Product", "Language"], count, rng);
    let mut plants = Filling::new("A_ProductPlant", &["Product", "Plant"], count, rng);
    let (language, plant) = (Value::text("EN"), Value::text("1010"));
    for index in 0..count {
        let key = product(index + 1);
        let (created, edited) = history(index, count, rng);
        descriptions.add([key.clone(), language.clone()]);
        plants.add([key.clone(), plant.clone()]);
        // A product that was never edited is stamped at midnight of its first day.
        products.add([
            key,
            date(created),
            edited.map_or(Value::Null, date),
            edited.map_or(date(created), Value::Ticks),
        ]);
    }
    let on = &[("Product", "Product")];
    let products = products
        .finish()
        .to_many("to_Description", "A_ProductDescription", on)
        .to_many("to_Plant", "A_ProductPlant", on);
    [products, descriptions.finish(), plants.finish()]
}
