//! Carries out a command, and gives the answer.

use baton_config::Role;
use baton_store::Result;

use crate::error;
use crate::route::CommandLine;
use crate::runtime::{CommandContext, EngineTx};

pub(super) async fn answer(
    tx: &mut EngineTx,
    given: &CommandContext<'_>,
    line: &CommandLine,
) -> Result<String> {
    let Some(command) = tx.snapshot.command(&line.name) else {
        return Ok(format!("There is no command !{}. !help lists them.", line.name));
    };
    if given.by.role == Role::Guest && !command.for_guests {
        return Ok("That command is for members. Guests have !help and !stop.".to_owned());
    }
    // A person's mistake is answered. Only the store's failure is passed on.
    match (command.run)(tx, given, &line.rest).await {
        Ok(answer) => Ok(answer),
        Err(error::Error::Store(error)) => Err(error),
        Err(mistake) => Ok(format!("{}.", mistake.to_string().trim_end_matches('.'))),
    }
}
