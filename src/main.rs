//! Arguments in, exit code out.

fn main() -> std::process::ExitCode {
    source_sap_s4hana::commands::main()
}
