//! `toolbooth call`.

use std::io::{self, IsTerminal};

use anyhow::{anyhow, bail};
use clap::Args;
use serde_json::{Map, Value};

use super::{Sources, render};
use crate::observe::Trace;
use crate::protocol::CallError;
use crate::{app, config};

#[derive(Args)]
#[command(after_help = "Example: toolbooth call docs_search keyword='reset a password' limit=3")]
pub struct Call {
    /// The tool's name
    tool: String,
    /// Its arguments
    #[arg(value_name = "NAME=VALUE", value_parser = argument)]
    arguments: Vec<(String, String)>,
    #[command(flatten)]
    sources: Sources,
}

impl Call {
    pub fn run(self) -> anyhow::Result<()> {
        let mut input = Map::new();
        for (name, value) in self.arguments {
            if input.insert(name.clone(), value.into()).is_some() {
                bail!(config::Error::new(format!("the argument `{name}` is given twice")));
            }
        }
        let service = app::service(&self.sources.load()?)?;
        let result = app::block_on(async {
            // Nobody could try again later: the index would go with this process.
            if let Some(tool) = service.registry.tool(&self.tool) {
                let _progress = app::show_progress(&service);
                tool.ready().await;
            }
            service.call(&self.tool, input, &Trace::default()).await
        });
        match result {
            Ok(output) => Ok(print(&output.fields.into())?),
            Err(CallError::UnknownTool(message)) => bail!(config::Error::new(message)),
            Err(CallError::Tool(error)) => {
                if !io::stdout().is_terminal() {
                    print(&error.clone().into_output().fields.into())?;
                }
                Err(match error.bad_arguments {
                    true => config::Error::new(error.message).into(),
                    false => anyhow!(error.message),
                })
            }
        }
    }
}

fn argument(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) =
        text.split_once('=').ok_or("write NAME=VALUE, and quote a value with spaces")?;
    Ok((name.to_owned(), value.to_owned()))
}

fn print(result: &Value) -> io::Result<()> {
    render::print(&if io::stdout().is_terminal() {
        render::readable(result)
    } else {
        format!("{result}\n")
    })
}
