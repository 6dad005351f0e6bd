use super::read_edmx;
use crate::error::ErrorKind;
use crate::odata::{EdmType, EntitySet, Filtering, Model, Scale, Version};

const V2: &str = r#"<?xml version="1.0"?>
<edmx:Edmx Version="1.0" xmlns:edmx="e" xmlns:m="m" xmlns:sap="http://www.sap.com/Protocols/SAPData"><edmx:DataServices>
<Schema Namespace="Shop.Types" Alias="T" xmlns="http://schemas.microsoft.com/ado/2006/04/edm">
  <ComplexType Name="Address"><Property Name="City" Type="Edm.String" sap:label="City"/></ComplexType>
  <EntityType Name="Document"><Key><PropertyRef Name="Id"/></Key>
    <Property Name="Id" Type="Edm.String" MaxLength="10" sap:label="P & L &amp; &#228; &nbsp;"/></EntityType>
  <EntityType Name="Order" BaseType="T.Document">
    <Property Name="Day" Type="Edm.DateTime" sap:display-format="Date" sap:filter-restriction="interval" sap:required-in-filter="true"/>
    <Property Name="At" Type="Edm.DateTime" Precision="7" sap:sortable="false"/>
    <Property Name="Net" Type="Edm.Decimal" Precision="16" Scale="3" sap:filterable="false"/>
    <Property Name="Gross" Type="Edm.Decimal" Precision="23" Scale="14" sap:variable-scale="true"/>
    <Property Name="ShipTo" Type="T.Address"/>
    <NavigationProperty Name="to_Item" Relationship="T.Item" FromRole="A" ToRole="B"/>
    <NavigationProperty Name="to_Nowhere" Relationship="T.Missing" FromRole="A" ToRole="B"/>
  </EntityType>
  <Association Name="Item"><End Type="T.Order" Role="A" Multiplicity="1"/><End Type="T.Item" Role="B" Multiplicity="*"/></Association>
  <EntityType Name="Item"><Key><PropertyRef Name="Gone"/></Key><Property Name="Id" Type="Edm.Int16" Odd="1"/><Odd/></EntityType>
  <EntityType Name="Loop" BaseType="T.Loop"/>
  <EntityType Name="Torn"><Property Name="Id" Type="T.Missing"/></EntityType>
</Schema>
<Schema Namespace="Shop"><EntityContainer Name="All">
  <EntitySet Name="Orders" EntityType="Shop.Types.Order" sap:countable="false" sap:requires-filter="true"/>
  <EntitySet Name="Items" EntityType="T.Item" sap:addressable="false" sap:pageable="false"/>
  <EntitySet Name="Loops" EntityType="T.Loop"/><EntitySet Name="Torn" EntityType="T.Torn"/><EntitySet Name="Lost" EntityType="T.Lost"/>
</EntityContainer>
<Annotations Target="T.Order/Missing"><Annotation Term="Common.Label"/></Annotations>
</Schema></edmx:DataServices></edmx:Edmx>"#;

const V4: &str = r#"<edmx:Edmx Version="4.01" xmlns:edmx="e">
<edmx:Reference Uri="u"><edmx:Include Namespace="Org.OData.Capabilities.V1" Alias="SAP__capabilities"/></edmx:Reference>
<edmx:DataServices><Schema Namespace="com.shop" Alias="SAP__self">
  <EnumType Name="Colour"><Member Name="Red"/></EnumType>
  <TypeDefinition Name="Rate" UnderlyingType="Edm.Decimal" Precision="34" Scale="floating"/>
  <ComplexType Name="Tree"><Property Name="Branches" Type="Collection(SAP__self.Tree)"/></ComplexType>
  <EntityType Name="Order"><Key><PropertyRef Name="Id"/></Key>
    <Property Name="Id" Type="Edm.Guid"><Annotation Term="Common.Label"><String>Order</String></Annotation></Property>
    <Property Name="Colour" Type="SAP__self.Colour"/><Property Name="Rate" Type="com.shop.Rate"/>
    <Property Name="Tags" Type="Collection(Edm.String)" MaxLength="3"/><Property Name="Tree" Type="SAP__self.Tree"/>
    <Property Name="Photo" Type="Edm.Stream"/><Property Name="SAP__Messages" Type="Collection(SAP__self.Message)"/>
  </EntityType>
  <EntityType Name="Arguments"><Key><PropertyRef Name="P_Day"/></Key><Property Name="P_Day" Type="Edm.Date"/>
    <NavigationProperty Name="Rows" Type="Collection(SAP__self.Order)" ContainsTarget="true"/>
    <Annotation Term="Common.ResultContext"/></EntityType>
  <EntityContainer Name="Container"><EntitySet Name="View" EntityType="SAP__self.Arguments"/>
    <EntitySet Name="Orders" EntityType="com.shop.Order"><Annotation Term="Org.OData.Capabilities.V1.SkipSupported" Bool="false"/></EntitySet>
  </EntityContainer>
  <Annotations Target="SAP__self.Order/Colour"><Annotation Term="Common.Label" Qualifier="Short" String="Col."/><Annotation Term="Common.Label" String="Colour"/></Annotations>
  <Annotations Target="SAP__self.Container/Orders">
    <Annotation Term="SAP__capabilities.InsertRestrictions"><Record><PropertyValue Property="RequiredProperties"><Collection><PropertyPath>Rate</PropertyPath></Collection></PropertyValue></Record></Annotation>
    <Annotation Term="SAP__capabilities.FilterRestrictions"><Record>
      <PropertyValue Property="NonFilterableProperties"><Collection><PropertyPath>Rate</PropertyPath></Collection></PropertyValue>
      <PropertyValue Property="FilterExpressionRestrictions"><Collection>
        <Record><PropertyValue Property="Property" PropertyPath="Colour"/><PropertyValue Property="AllowedExpressions" String="MultiValue"/></Record>
        <Record><PropertyValue Property="Property" PropertyPath="Rate"/><PropertyValue Property="AllowedExpressions" String="MultiRange"/></Record>
      </Collection></PropertyValue></Record></Annotation>
  </Annotations>
  <Annotations Target="com.shop.Container/View"><Annotation Term="SAP__capabilities.NavigationRestrictions"><Record>
    <PropertyValue Property="RestrictedProperties"><Collection><Record><PropertyValue Property="NavigationProperty" NavigationPropertyPath="Rows"/>
      <PropertyValue Property="FilterRestrictions"><Record><PropertyValue Property="RequiredProperties"><Collection><PropertyPath>Rows/Colour</PropertyPath></Collection></PropertyValue></Record></PropertyValue>
    </Record></Collection></PropertyValue></Record></Annotation></Annotations>
</Schema></edmx:DataServices></edmx:Edmx>"#;

fn read(text: &str) -> Model {
    read_edmx(text.as_bytes()).unwrap()
}

fn schema(content: &str) -> String {
    format!(
        r#"<Edmx Version="4.0"><DataServices><Schema Namespace="N">{content}</Schema></DataServices></Edmx>"#
    )
}

fn set<'a>(model: &'a Model, name: &str) -> &'a EntitySet {
    model.sets.iter().find(|it| it.name == name).unwrap()
}

fn edm_type<'a>(set: &'a EntitySet, name: &str) -> &'a EdmType {
    set.entity_type.field(name).unwrap().edm_type()
}

fn label<'a>(set: &'a EntitySet, name: &str) -> Option<&'a str> {
    set.entity_type
        .field(name)
        .unwrap()
        .property
        .label
        .as_deref()
}

fn refusal(text: &str) -> (ErrorKind, String) {
    let error = read_edmx(text.as_bytes()).unwrap_err();
    (error.kind(), error.to_string())
}

#[test]
fn v2_names_resolve_across_schemas_aliases_and_base_types() {
    let model = read(V2);
    let orders = set(&model, "Orders");
    assert_eq!(model.version, Version::V2);
    assert_eq!(orders.entity_type.key, ["Id"]);
    assert!(
        orders
            .entity_type
            .field_names()
            .eq(["Id", "Day", "At", "Net", "Gross", "ShipTo"])
    );
    assert!(
        matches!(edm_type(orders, "ShipTo"), EdmType::Complex(members) if members[0].name == "City")
    );
    let [to_item] = &*orders.entity_type.navigations else {
        panic!("one navigation leads somewhere")
    };
    assert_eq!(
        (&*to_item.target, to_item.to_many),
        ("Shop.Types.Item", true)
    );
}

#[test]
fn v2_attributes_decide_types_and_capabilities() {
    let model = read(V2);
    let (orders, items) = (set(&model, "Orders"), &set(&model, "Items").capabilities);
    assert_eq!(*edm_type(orders, "Day"), EdmType::Date);
    assert_eq!(*edm_type(orders, "At"), EdmType::DateTime { precision: 7 });
    assert_eq!(
        *edm_type(orders, "Net"),
        EdmType::Decimal {
            precision: Some(16),
            scale: Scale::Fixed(3)
        }
    );
    assert_eq!(
        *edm_type(orders, "Gross"),
        EdmType::Decimal {
            precision: Some(23),
            scale: Scale::Variable
        }
    );
    let orders = &orders.capabilities;
    assert_eq!(
        ["Id", "Day", "Net"].map(|it| orders.filtering(it)),
        [Filtering::Any, Filtering::Interval, Filtering::None]
    );
    assert_eq!(orders.required_in_filter, ["Day"]);
    assert!(
        orders.no_count
            && orders.requires_filter
            && orders.is_sortable("Id")
            && !orders.is_sortable("At")
    );
    assert!(items.not_addressable && items.no_top && items.no_skip && !items.no_count);
}

#[test]
fn a_bare_ampersand_in_a_label_stays_text() {
    assert_eq!(
        label(set(&read(V2), "Orders"), "Id"),
        Some("P & L & ä &nbsp;")
    );
}

#[test]
fn a_byte_order_mark_and_stray_bytes_do_not_matter() {
    let (before, after) = V2.split_once("P & L").unwrap();
    let body = [
        b"\xEF\xBB\xBF",
        before.as_bytes(),
        b"\xE4",
        after.as_bytes(),
    ]
    .concat();
    assert_eq!(read_edmx(&body).unwrap().sets.len(), 2);
}

#[test]
fn a_broken_part_costs_only_its_own_set() {
    let model = read(V2);
    let broken: Vec<_> = model
        .broken_sets
        .iter()
        .map(|it| format!("{}: {}", it.name, it.reason))
        .collect();
    assert_eq!(
        broken,
        [
            "Loops: the type Shop.Types.Loop inherits from itself, or from more than 16 types",
            "Torn: the type T.Missing is not defined",
            "Lost: the type Shop.Types.Lost is not defined",
        ]
    );
    assert!(set(&model, "Items").entity_type.key.is_empty());
}

#[test]
fn v4_types_and_labels_are_resolved_and_non_columns_are_left_out() {
    let model = read(V4);
    let orders = set(&model, "Orders");
    assert_eq!(model.version, Version::V4);
    assert!(
        orders
            .entity_type
            .field_names()
            .eq(["Id", "Colour", "Rate", "Tags", "Tree"])
    );
    assert_eq!(
        *edm_type(orders, "Colour"),
        EdmType::Enum("com.shop.Colour".into())
    );
    assert_eq!(
        *edm_type(orders, "Rate"),
        EdmType::Decimal {
            precision: Some(34),
            scale: Scale::Floating
        }
    );
    assert_eq!(
        *edm_type(orders, "Tags"),
        EdmType::Collection(Box::new(EdmType::String {
            max_length: Some(3)
        }))
    );
    let EdmType::Complex(tree) = edm_type(orders, "Tree") else {
        panic!("Tree is complex")
    };
    assert_eq!(
        tree[0].edm_type,
        EdmType::Collection(Box::new(EdmType::Opaque))
    );
    assert_eq!(
        ["Id", "Colour", "Rate"].map(|it| label(orders, it)),
        [Some("Order"), Some("Colour"), None]
    );
}

#[test]
fn v4_capabilities_are_read_inline_and_by_target() {
    let model = read(V4);
    let orders = &set(&model, "Orders").capabilities;
    assert_eq!(
        ["Id", "Colour", "Rate"].map(|it| orders.filtering(it)),
        [Filtering::Any, Filtering::MultiValue, Filtering::None]
    );
    assert!(orders.no_skip && !orders.no_top && orders.required_in_filter.is_empty());
}

#[test]
fn a_view_has_the_type_and_restrictions_of_its_rows() {
    let model = read(V4);
    let set = set(&model, "View");
    let view = set.view.as_ref().unwrap();
    assert_eq!(
        (&*view.navigation, view.parameters[0].name()),
        ("Rows", "P_Day")
    );
    assert_eq!(set.entity_type.name, "com.shop.Order");
    assert_eq!(set.capabilities.required_in_filter, ["Colour"]);
    assert_eq!(
        set.result_set(),
        None,
        "a V4 set of the same type is a set in its own right"
    );
}

#[test]
fn complex_types_that_double_at_each_level_stay_small() {
    fn columns(edm_type: &EdmType) -> usize {
        match edm_type {
            EdmType::Complex(members) => members.iter().map(|it| columns(&it.edm_type)).sum(),
            _ => 1,
        }
    }
    let level = |n: usize| {
        format!(
            r#"<ComplexType Name="C{n}"><Property Name="A" Type="N.C{0}"/><Property Name="B" Type="N.C{0}"/></ComplexType>"#,
            n + 1
        )
    };
    let model = read(&schema(&format!(
        r#"{}<ComplexType Name="C5000"/><EntityType Name="T"><Property Name="P" Type="N.C0"/></EntityType>
        <EntityContainer Name="C"><EntitySet Name="S" EntityType="N.T"/></EntityContainer>"#,
        (0..5000).map(level).collect::<String>()
    )));
    assert!(columns(edm_type(set(&model, "S"), "P")) <= 10_000);
}

#[test]
fn documents_past_a_limit_are_refused() {
    let repeat =
        |times: usize, item: &dyn Fn(usize) -> String| (0..times).map(item).collect::<String>();
    let multiplied = format!(
        r#"<EntityType Name="T">{}</EntityType><EntityContainer Name="C">{}</EntityContainer>"#,
        repeat(2000, &|n| format!(
            r#"<Property Name="P{n}" Type="Edm.Byte"/>"#
        )),
        repeat(2000, &|n| format!(
            r#"<EntitySet Name="S{n}" EntityType="N.T"/>"#
        )),
    );
    for (text, excess) in [
        (" ".repeat((64 << 20) + 1), "larger than 64 MB"),
        (schema(&"<a>".repeat(100_000)), "nests more than 128"),
        (
            schema(&format!("<a {}/>", repeat(300, &|n| format!("a{n}='' ")))),
            "more than 256 attributes",
        ),
        (schema(&multiplied), "more than 2000000 properties"),
    ] {
        let (kind, message) = refusal(&text);
        assert!(
            kind == ErrorKind::Data && message.contains(excess),
            "{message}"
        );
    }
}

#[test]
fn only_a_document_that_may_be_cut_off_is_worth_another_try() {
    assert_eq!(refusal(&V2[..V2.len() / 2]).0, ErrorKind::BadReply);
    assert_eq!(refusal("").0, ErrorKind::BadReply);
    assert_eq!(refusal(&schema("<a></b>")).0, ErrorKind::Data);
    assert_eq!(
        refusal(&format!(
            r#"<!DOCTYPE Edmx [<!ENTITY a "b">]>{}"#,
            schema("")
        ))
        .0,
        ErrorKind::Data
    );
    assert_eq!(refusal("<service/>").0, ErrorKind::Config);
}

#[test]
fn mutated_documents_cause_no_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut models = 0;
    for round in 0..1500 {
        // Swapping attribute values keeps the XML sound, and so reaches past the parser.
        let mut pieces: Vec<_> = [V2, V4][round % 2].split('"').collect();
        let values = pieces.len() / 2;
        for _ in 0..random.usize(1..12) {
            pieces[random.usize(..values) * 2 + 1] = pieces[random.usize(..values) * 2 + 1];
        }
        let mut body = pieces.join("\"").into_bytes();
        for _ in 0..random.usize(..2) {
            let at = random.usize(..body.len());
            match random.u8(..3) {
                0 => body[at] = random.u8(..),
                1 => body[at] = random.choice(*b"<>&/\"=;#").unwrap(),
                _ => drop(body.drain(at..random.usize(at..=body.len()))),
            }
        }
        models += usize::from(read_edmx(&body).is_ok());
    }
    assert!(models > 500, "only {models} documents got past the parser");
}
