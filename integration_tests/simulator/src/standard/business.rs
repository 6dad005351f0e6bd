//! What users do in the default services, with the stamps that S/4HANA would write.

use serde_json::{Value as Json, json};

use super::FIRST_PARTNER;
use crate::data::system::System;
use crate::query::filter::Filter;
use crate::query::search::Selection;

impl System {
    /// Sets these columns of an order and moves its change stamps; false if there is none.
    pub fn edit_order(&mut self, order: &str, changes: Json) -> bool {
        let stamps = json!({ "SalesOrder": order, "LastChangeDate": self.today(), "LastChangeDateTime": self.timestamp() });
        self.table("A_SalesOrder").edit(merged(stamps, changes))
    }

    /// Sets these columns of an item and moves its order's change stamps; false if there is none.
    pub fn edit_order_item(&mut self, order: &str, item: &str, changes: Json) -> bool {
        let row = merged(
            json!({ "SalesOrder": order, "SalesOrderItem": item }),
            changes,
        );
        self.table("A_SalesOrderItem").edit(row) && self.edit_order(order, json!({}))
    }

    /// Deletes an item and moves its order's change stamps; false if there is none.
    pub fn delete_order_item(&mut self, order: &str, item: &str) -> bool {
        self.table("A_SalesOrderItem")
            .delete(json!({ "SalesOrder": order, "SalesOrderItem": item }))
            && self.edit_order(order, json!({}))
    }

    /// Creates an order with items 10, 20 and so on, and gives its number.
    pub fn new_order(&mut self, items: usize) -> String {
        let order = self.next_number("A_SalesOrder", "SalesOrder", 1);
        let customer = FIRST_PARTNER.to_string();
        let row = json!({
            "SalesOrder": order, "SalesOrderType": "OR", "SalesOrganization": "1010", "SoldToParty": customer,
            "TotalNetAmount": format!("{}.00", 100 * items), "TransactionCurrency": "EUR",
            "CreationDate": self.today(), "SalesOrderDate": self.today(), "LastChangeDateTime": self.timestamp(),
        });
        self.table("A_SalesOrder").insert(row);
        self.table("A_SalesOrderHeaderPartner")
            .insert(json!({ "SalesOrder": order, "PartnerFunction": "SP", "Customer": customer }));
        for item in 1..=items {
            let row = json!({ "SalesOrder": order, "SalesOrderItem": 10 * item, "Material": "1", "RequestedQuantity": "1", "NetAmount": "100.00" });
            self.table("A_SalesOrderItem").insert(row);
        }
        order
    }

    /// Deletes an order with its items and partners; false if there is none.
    pub fn delete_order(&mut self, order: &str) -> bool {
        self.delete_tree(
            "A_SalesOrder",
            &["A_SalesOrderItem", "A_SalesOrderHeaderPartner"],
            json!({ "SalesOrder": order }),
        )
    }

    /// Creates a partner with an address and an empty change date, and gives its number.
    pub fn new_partner(&mut self, name: &str) -> String {
        let partner = self.next_number("A_BusinessPartner", "BusinessPartner", FIRST_PARTNER);
        let row = json!({
            "BusinessPartner": partner, "BusinessPartnerCategory": "2", "BusinessPartnerFullName": name,
            "BusinessPartnerName": name, "OrganizationBPName1": name, "CreationDate": self.today(), "CreationTime": self.time_of_day(),
        });
        self.table("A_BusinessPartner").insert(row);
        self.table("A_BusinessPartnerAddress").insert(json!({ "BusinessPartner": partner, "AddressID": partner, "FullName": name, "Country": "DE" }));
        partner
    }

    /// Sets these columns of a partner and moves its change date and time; false if there is none.
    pub fn edit_partner(&mut self, partner: &str, changes: Json) -> bool {
        let stamps = json!({ "BusinessPartner": partner, "LastChangeDate": self.today(), "LastChangeTime": self.time_of_day() });
        self.table("A_BusinessPartner")
            .edit(merged(stamps, changes))
    }

    /// Deletes a partner with its addresses and roles; false if there is none.
    pub fn delete_partner(&mut self, partner: &str) -> bool {
        self.delete_tree(
            "A_BusinessPartner",
            &["A_BusinessPartnerAddress", "A_BusinessPartnerRole"],
            json!({ "BusinessPartner": partner }),
        )
    }

    fn delete_tree(&mut self, parent: &str, children: &[&str], key: Json) -> bool {
        for child in children {
            let table = self.table(child);
            let filter = Filter::All(
                table
                    .cells(&key)
                    .into_iter()
                    .map(|(column, value)| Filter::equal(column, value))
                    .collect(),
            );
            let rows: Vec<_> = Selection::matching(table, &filter)
                .rows()
                .map(|row| table.plain(row))
                .collect();
            for row in rows {
                table.delete(row);
            }
        }
        self.table(parent).delete(key)
    }

    fn next_number(&mut self, set: &str, column: &str, first: usize) -> String {
        let table = self.table(set);
        let highest = table
            .view
            .rows
            .iter()
            .rev()
            .find_map(|row| table.plain(row)[column].as_str()?.parse::<usize>().ok());
        highest.map_or(first, |highest| highest + 1).to_string()
    }

    fn today(&self) -> String {
        self.clock.local().date().to_string()
    }

    fn time_of_day(&self) -> String {
        self.clock.local().format("%T").to_string()
    }

    fn timestamp(&self) -> String {
        self.clock.now().to_rfc3339()
    }
}

fn merged(base: Json, changes: Json) -> Json {
    [base, changes]
        .iter()
        .filter_map(Json::as_object)
        .flatten()
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}
