//! The config as it is written. These structs yield the spec, so their doc comments address users.

use schemars::JsonSchema;
use secrecy::SecretString;
use serde::Deserialize;

/// # SAP S/4HANA
#[derive(Deserialize, JsonSchema)]
#[schemars(extend("groups" = [
    {"id": "connection", "title": "Connection"},
    {"id": "data", "title": "What to replicate"},
    {"id": "load", "title": "Load on SAP"},
    {"id": "network", "title": "Network"},
]))]
pub(super) struct Form {
    /// # System URL
    /// The address of the system, with the path prefix of a gateway in front of it, if any.
    /// S/4HANA Cloud: the API URL in the Communication Arrangements app. On-premise: the host and
    /// HTTPS port under Goto, Services in transaction SMICM. You can also paste a service's URL.
    #[schemars(extend("group" = "connection", "examples" = [
        "https://my123456-api.s4hana.cloud.sap",
        "https://sap.example.com:44300",
        "https://sandbox.api.sap.com/s4hanacloud",
    ]))]
    pub base_url: String,

    /// # Logon
    /// How the connector logs on to SAP. It only ever reads.
    #[schemars(extend("group" = "connection"))]
    pub credentials: CredentialsForm,

    /// # Client
    /// The three-digit client, shown under System, Status in SAP GUI. Leave it empty for
    /// S/4HANA Cloud, or to use the system's default.
    #[schemars(extend("group" = "connection", "always_show" = true, "examples" = ["100"]))]
    pub sap_client: Option<String>,

    /// # Language
    /// The two-letter logon language. It decides the language of texts and labels, and how some
    /// codes are shown, such as units and order types. Empty means the user's default.
    #[schemars(extend("group" = "connection", "examples" = ["EN", "DE"]))]
    pub sap_language: Option<String>,

    /// # Services
    /// The OData services whose entity sets become streams: a V2 service's name, a V2 or V4 path
    /// or URL, or a pattern with * to look up in the Gateway catalogs. Transactions
    /// /IWFND/MAINT_SERVICE and /IWFND/V4_ADMIN list them, as does the Communication Arrangements
    /// app in S/4HANA Cloud. Empty means API_BUSINESS_PARTNER, API_SALES_ORDER_SRV and
    /// API_PRODUCT_SRV.
    #[schemars(extend("group" = "data", "always_show" = true, "examples" = [
        "API_BILLING_DOCUMENT_SRV",
        "/sap/opu/odata4/sap/api_purchaseorder_2/srvd_a2x/sap/purchaseorder/0001",
        "Z_SALES_*",
    ]))]
    pub services: Option<Vec<String>>,

    /// # Start date
    /// The first incremental sync of a stream with change stamps reads only rows created or
    /// changed since this date or time (UTC). Empty means all history.
    #[schemars(extend("group" = "data", "always_show" = true,
        "examples" = ["2024-01-01", "2024-01-01T06:00:00Z"]))]
    pub start_date: Option<String>,

    /// # Stream settings
    /// Settings for single entity sets. Sets that are not listed here are still discovered.
    #[schemars(extend("group" = "data"))]
    pub stream_settings: Option<Vec<StreamForm>>,

    /// # Look-back (minutes)
    /// How long SAP may take to commit a row after stamping it. Each incremental sync reads this
    /// much of the recent past again. Raise it if long batch jobs post documents.
    #[serde(default = "default::<60>")]
    #[schemars(range(min = 0, max = 525_600), extend("group" = "data"))]
    pub lookback_minutes: u32,

    /// # Decimals as strings
    /// Send all decimals as text, for destinations that would store them as floats and round them.
    #[serde(default)]
    #[schemars(extend("group" = "data"))]
    pub decimals_as_strings: bool,

    /// # Concurrent requests
    /// The most requests in flight at once, over all streams. Each occupies one dialog work
    /// process in SAP; transaction SM50 shows how many there are.
    #[serde(default = "default::<4>")]
    #[schemars(range(min = 1, max = 64), extend("group" = "load"))]
    pub max_concurrent_requests: u32,

    /// # Page size
    /// The most rows in one request. The connector asks for fewer when rows are wide or SAP
    /// struggles.
    #[serde(default = "default::<5000>")]
    #[schemars(range(min = 1, max = 1_000_000), extend("group" = "load"))]
    pub page_size: u32,

    /// # Requests per minute
    /// The most requests in a minute, over all streams and evenly spaced. Set it where a gateway
    /// has a quota. Empty means no limit.
    #[schemars(range(min = 1, max = 1_000_000), extend("group" = "load", "examples" = [120]))]
    pub max_requests_per_minute: Option<u32>,

    /// # Request timeout (seconds)
    /// How long one request may take, up to the last byte of its reply. The first page of an ODP
    /// provider arrives only when SAP has extracted all its rows, which can take longer.
    #[serde(default = "default::<600>")]
    #[schemars(range(min = 1, max = 86_400), extend("group" = "load"))]
    pub request_timeout_seconds: u32,

    /// # CA certificate
    /// PEM certificates to trust in addition to the public ones: your company's root CA, or SAP's
    /// self-signed certificate. Export it as Base64 from SSL server Standard in transaction STRUST.
    #[schemars(extend("group" = "network", "multiline" = true))]
    pub ca_certificate: Option<String>,

    /// # Skip TLS verification
    /// Accept any server certificate. Anyone on the network path can then read the credentials,
    /// so use it for trials only.
    #[serde(default)]
    #[schemars(extend("group" = "network"))]
    pub skip_tls_verification: bool,

    /// # Proxy URL
    /// The HTTP proxy for all requests, the OAuth token request included, such as
    /// http://user:password@proxy.example.com:8080. Empty means that the environment variables
    /// HTTPS_PROXY, HTTP_PROXY and NO_PROXY decide.
    #[schemars(with = "Option<String>", extend("group" = "network", "airbyte_secret" = true))]
    pub proxy_url: Option<SecretString>,

    /// # Extra headers
    /// Headers for every request to the system URL, such as the key of an API Management gateway
    /// in front of SAP.
    #[schemars(extend("group" = "network"))]
    pub headers: Option<Vec<HeaderForm>>,
}

fn default<const VALUE: u32>() -> u32 {
    VALUE
}

#[derive(Deserialize, JsonSchema)]
#[serde(tag = "auth_type", rename_all = "snake_case")]
pub(super) enum CredentialsForm {
    /// # User and password
    Basic {
        /// # User
        /// S/4HANA Cloud: the user name in the Maintain Communication Users app. On-premise: a
        /// user of type System in transaction SU01.
        #[schemars(extend("examples" = ["AIRBYTE_READER"]))]
        username: String,
        /// # Password
        /// The user's password. A wrong one is sent only once per run, since SAP locks users.
        #[schemars(with = "String", extend("airbyte_secret" = true, "format" = "password"))]
        password: SecretString,
    },
    /// # OAuth 2.0 client credentials
    Oauth2 {
        /// # Client ID
        /// The clientid in a BTP service key, or the client in transaction SOAUTH2.
        client_id: String,
        /// # Client secret
        /// The clientsecret in a BTP service key, or the password of the client's user. It is sent
        /// only to the token URL.
        #[schemars(with = "String", extend("airbyte_secret" = true, "format" = "password"))]
        client_secret: SecretString,
        /// # Token URL
        /// The url in a BTP service key followed by /oauth/token, or the system URL followed by
        /// /sap/bc/sec/oauth2/token.
        #[schemars(extend("examples" = [
            "https://example.authentication.eu10.hana.ondemand.com/oauth/token",
        ]))]
        token_url: String,
        /// # Scope
        /// The scopes to ask for, separated by spaces, if the token service needs any.
        #[schemars(extend("examples" = ["API_BUSINESS_PARTNER_0001"]))]
        scope: Option<String>,
        /// # Client authentication
        /// Where the token request carries the client ID and secret: in a Basic header, as SAP's
        /// token services expect, or in the body.
        #[serde(default)]
        #[schemars(extend("default" = "basic"))]
        client_authentication: ClientAuthentication,
    },
    /// # Client certificate
    ClientCertificate {
        /// # Certificate
        /// The PEM certificate, with any intermediate ones. S/4HANA Cloud: upload it in the
        /// Maintain Communication Users app. On-premise: map it to a user in transaction CERTRULE.
        #[schemars(with = "String", extend("airbyte_secret" = true, "multiline" = true))]
        certificate: SecretString,
        /// # Private key
        /// The certificate's PEM private key, without a passphrase.
        #[schemars(with = "String", extend("airbyte_secret" = true, "multiline" = true))]
        private_key: SecretString,
    },
    /// # API key (SAP's sandbox)
    ApiKey {
        /// # API key
        /// Sent in the APIKey header. For SAP's sandbox, log on at api.sap.com and choose Show API
        /// Key on any API's page.
        #[schemars(with = "String", extend("airbyte_secret" = true))]
        api_key: SecretString,
    },
}

// The variants have no doc comments, which would turn the plain `enum` into a `oneOf`.
/// Where a token request carries the client's id and secret.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ClientAuthentication {
    #[default]
    Basic,
    Body,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct StreamForm {
    /// # Entity set
    /// The entity set's name in the service's $metadata.
    #[schemars(extend("examples" = ["A_SalesOrderItem"]))]
    pub entity_set: String,
    /// # Service
    /// The set's service. Needed only if several services have a set of this name.
    #[schemars(extend("examples" = ["API_SALES_ORDER_SRV"]))]
    pub service: Option<String>,
    /// # Stream name
    /// Another name for the stream. Several entries with their own names and filters split one
    /// set into several streams.
    #[schemars(extend("examples" = ["orders_1010"]))]
    pub name: Option<String>,
    /// # Filter
    /// An OData $filter expression that rows must match.
    #[schemars(extend("always_show" = true, "examples" = ["SalesOrganization eq '1010'"]))]
    pub filter: Option<String>,
    /// # Parameters
    /// The values for a CDS view with parameters.
    pub parameters: Option<Vec<Parameter>>,
    /// # Primary key
    /// The properties that identify a row, if the key in $metadata does not.
    pub primary_key: Option<Vec<String>>,
    /// # Change stamps
    /// The properties that SAP sets when a row is created or changed, if they are not recognised
    /// by their names.
    #[schemars(extend("examples" = ["LastChangeDateTime"]))]
    pub change_stamps: Option<Vec<String>>,
    /// # Expand
    /// Navigation properties whose rows are nested in each record.
    #[schemars(extend("examples" = ["to_Item"]))]
    pub expand: Option<Vec<String>>,
    /// # Parent
    /// Makes a set without change stamps incremental: its rows are read again whenever their row
    /// in this parent entity set changes.
    #[schemars(extend("examples" = ["A_SalesOrder"]))]
    pub parent: Option<String>,
    /// # Detect deletes
    /// Read all keys in each sync, and send a delete for each that has gone. ODP providers report
    /// deletes without this.
    #[serde(default)]
    pub detect_deletes: bool,
    /// # Skip initial load
    /// For ODP providers: discard the initial load, and send only later changes.
    #[serde(default)]
    pub skip_initial_load: bool,
    /// # Start date
    /// Overrides the start date for this stream.
    #[schemars(extend("examples" = ["2024-01-01"]))]
    pub start_date: Option<String>,
    /// # Page size
    /// Overrides the page size for this stream.
    #[schemars(range(min = 1, max = 1_000_000))]
    pub page_size: Option<u32>,
}

/// The value of one parameter of a CDS view.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
pub struct Parameter {
    /// # Name
    /// The parameter's name in $metadata.
    #[schemars(extend("examples" = ["P_DisplayCurrency"]))]
    pub name: String,
    /// # Value
    /// A plain value, without quotes or an OData prefix.
    #[serde(default)]
    #[schemars(extend("always_show" = true, "examples" = ["EUR", "2025-03-01"]))]
    pub value: String,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct HeaderForm {
    /// # Name
    /// The header's name.
    #[schemars(extend("examples" = ["X-API-Key"]))]
    pub name: String,
    /// # Value
    /// The header's value.
    #[schemars(with = "String", extend("airbyte_secret" = true))]
    pub value: SecretString,
}
