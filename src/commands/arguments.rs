//! The arguments, and the text of `--help`.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

const EXAMPLES: &str = "\
Examples:
  source-sap-s4hana check --config config.json
  source-sap-s4hana services --config config.json '*SALES*'
  source-sap-s4hana preview --config config.json A_SalesOrder --limit 5
  source-sap-s4hana read --config config.json --stream A_SalesOrder > orders.jsonl

A config needs only:
  {\"base_url\": \"https://sap.example\",
   \"credentials\": {\"auth_type\": \"basic\", \"username\": \"USER\", \"password\": \"PASSWORD\"}}";

const READ_EXAMPLES: &str = "\
Examples:
  Everything on the first run, then only what has changed:
    source-sap-s4hana read --config config.json --stream A_SalesOrder --stream A_Product \\
      --state state.json --state-out state.json > messages.jsonl

  As Airbyte runs it:
    source-sap-s4hana read --config config.json --catalog catalog.json --state state.json";

const PREVIEW_EXAMPLES: &str = "\
Examples:
  source-sap-s4hana preview --config config.json A_SalesOrder --limit 5
  source-sap-s4hana preview --config config.json A_SalesOrder --filter \"SalesOrder eq '42'\"";

/// An Airbyte source that replicates SAP S/4HANA through OData V2, V4 and ODP.
#[derive(Parser)]
#[command(name = "source-sap-s4hana", version, after_help = EXAMPLES)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Log every request (so does LOG_LEVEL=debug)
    #[arg(long, global = true)]
    debug: bool,
}

impl Arguments {
    pub fn is_verbose(&self) -> bool {
        let level = std::env::var("LOG_LEVEL")
            .unwrap_or_default()
            .to_lowercase();
        self.debug || ["debug", "trace"].contains(&level.trim())
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Print the JSON Schema of the config
    Spec,
    /// Log on, and read one row of each service
    Check(ConfigFile),
    /// Print the catalog of streams
    Discover(ConfigFile),
    /// Print the streams' rows as Airbyte messages
    #[command(after_help = READ_EXAMPLES)]
    Read(ReadArguments),
    /// List the services that the system offers
    Services(ServicesArguments),
    /// Show a stream's first rows: a table on a terminal, JSON lines when piped
    #[command(after_help = PREVIEW_EXAMPLES)]
    Preview(PreviewArguments),
}

#[derive(Args)]
pub struct ConfigFile {
    /// The config, as JSON
    #[arg(long, value_name = "FILE")]
    pub config: PathBuf,
}

#[derive(Args)]
pub struct ReadArguments {
    #[command(flatten)]
    pub file: ConfigFile,
    /// Airbyte's configured catalog: the streams, columns and sync modes
    #[arg(
        long,
        value_name = "FILE",
        required_unless_present = "streams",
        conflicts_with = "streams"
    )]
    pub catalog: Option<PathBuf>,
    /// A stream to read in place of a catalog, incrementally if it can be; repeat for more
    #[arg(long = "stream", value_name = "NAME")]
    pub streams: Vec<String>,
    /// The states to go on from; it may be missing if it is also the --state-out file
    #[arg(long, value_name = "FILE")]
    pub state: Option<PathBuf>,
    /// Where to save the last states, once the records before them have been written
    #[arg(long, value_name = "FILE")]
    pub state_out: Option<PathBuf>,
}

#[derive(Args)]
pub struct ServicesArguments {
    #[command(flatten)]
    pub file: ConfigFile,
    /// Part of a name, or a pattern with * as in the config's `services`
    #[arg(default_value = "*")]
    pub pattern: String,
}

#[derive(Args)]
pub struct PreviewArguments {
    #[command(flatten)]
    pub file: ConfigFile,
    /// The stream's name, as `discover` gives it
    pub stream: String,
    /// The most rows to show; they come from one page
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u16).range(1..))]
    pub limit: u16,
    /// An OData $filter, besides the one in the stream's settings
    #[arg(long, value_name = "EXPR")]
    pub filter: Option<String>,
}
