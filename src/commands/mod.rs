//! The command line: one file for each command.

mod arguments;
mod check;
mod console;
mod discover;
mod preview;
mod read;
mod services;
mod table;

use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;

use self::arguments::{Arguments, Command};
use self::console::{Audience, Console};
use crate::airbyte::{Message, Output};
use crate::config;
use crate::error::{Error, ErrorKind, Result};

/// Airbyte ends `check` and `discover` after nine minutes, without a message.
const SET_UP_DEADLINE: Duration = Duration::from_secs(510);

/// Runs the command in the process's arguments.
pub fn main() -> ExitCode {
    let arguments = Arguments::parse();
    // A pipe's default 64 KB would make the writer and its reader take turns in tiny steps. It
    // fails, harmlessly, where stdout is no pipe.
    #[cfg(target_os = "linux")]
    rustix::pipe::fcntl_setpipe_size(std::io::stdout(), 1 << 20).ok();
    let output = Output::start(std::io::stdout());
    let audience = match arguments.command {
        Command::Spec | Command::Check(_) | Command::Discover(_) | Command::Read(_) => {
            Audience::Airbyte(output.clone())
        }
        Command::Services(_) | Command::Preview(_) => Audience::Person,
    };
    let console = Console::install(audience, arguments.is_verbose());
    let runtime = match tokio::runtime::Runtime::new() {
        Ok(runtime) => runtime,
        Err(cause) => {
            console.show(&format!("The connector cannot start its threads: {cause}."));
            return ExitCode::FAILURE;
        }
    };
    let code = runtime.block_on(async {
        let code = run(arguments.command, &output, &console)
            .await
            .unwrap_or_else(|error| {
                console.fail(&error, None);
                ExitCode::FAILURE
            });
        output.flush().await.map_or(ExitCode::FAILURE, |_| code)
    });
    // Requests whose replies nobody needs may still be under way.
    runtime.shutdown_background();
    code
}

async fn run(command: Command, output: &Output, console: &Console) -> Result<ExitCode> {
    match command {
        Command::Spec => output.send(Message::spec(config::spec())),
        Command::Check(file) => check::run(&file.config, output).await,
        Command::Discover(file) => discover::run(&file.config, output).await?,
        Command::Read(arguments) => return read::run(&arguments, output, console).await,
        Command::Services(arguments) => services::run(&arguments).await?,
        Command::Preview(arguments) => preview::run(&arguments).await?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Ends `check` or `discover` in time to say why.
async fn within_deadline<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::time::timeout(SET_UP_DEADLINE, work).await.unwrap_or_else(|_| {
        Err(Error::new(
            ErrorKind::Unproven,
            "SAP has not answered within the nine minutes that Airbyte allows. Name fewer services, or \
             try again: a service's first $metadata request after a restart is slow.",
        ))
    })
}
