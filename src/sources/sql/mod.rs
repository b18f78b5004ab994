//! SQL tools, over SQLite, PostgreSQL and data files.

mod lexer;
mod postgres;
mod sqlite;
mod statement;
mod tables;
mod values;

use std::collections::HashSet;
use std::sync::Arc;

use crate::config::{self, Config, Fault, Report, Severity, Store, Text};
use crate::declared::{self, Answers, Rows};
use crate::registry::{Answer, Arguments, Context, Pending, Registry, Spec, Tool, ToolError};
use lexer::Dialect;
use statement::Statement;

trait Database: Send + Sync {
    /// Reaches the database. Each fault is an outage, or a mistake in how it is set up.
    fn open(&self) -> Vec<Fault>;

    /// The names of the columns, once the database has agreed that the statement only reads.
    fn describe(&self, statement: &Arc<Statement>) -> Result<Vec<String>, Trouble>;

    /// `None` if the lookup found nothing.
    fn read<'a>(self: Arc<Self>, read: Read, cx: &'a Context) -> Pending<'a, Option<Rows>>;
}

/// One call. Both statements see the same state of the database.
#[derive(Clone)]
struct Read {
    lookup: Option<Arc<Statement>>,
    statement: Arc<Statement>,
    arguments: Arguments,
    rows: Rows,
}

enum Trouble {
    /// With the database's own words, and the text that they are about.
    Rejected(String, Option<String>),
    Writes,
    /// It cannot say just now.
    Unavailable,
}

struct SqlTool {
    spec: Spec,
    answers: Answers,
    lookup: Option<Arc<Statement>>,
    statement: Arc<Statement>,
    database: Arc<dyn Database>,
}

pub fn register(registry: &mut Registry, config: &Config, report: &mut Report) {
    let tools_of = |database: &config::Database| {
        let name = Some(database.name.clone());
        config.tools.iter().filter(move |(_, tool)| tool.database == name)
    };
    let databases = config.databases.iter().filter_map(|declared| {
        let sql = tools_of(declared).flat_map(|(_, tool)| [&tool.sql, &tool.lookup]).flatten();
        Some((declared, report.keep(database(declared, sql))?))
    });
    let databases: Vec<_> = databases.collect();
    // Together, so that the start waits for the slowest and not for their sum.
    let faults: Vec<Vec<Fault>> = std::thread::scope(|scope| {
        let opening: Vec<_> =
            databases.iter().map(|(_, database)| scope.spawn(|| database.open())).collect();
        opening.into_iter().map(|thread| thread.join().unwrap_or_default()).collect()
    });
    for ((declared, database), faults) in databases.iter().zip(faults) {
        let is_postgres = matches!(declared.store, Store::Postgres { .. });
        let may_ask = faults.is_empty() || !is_postgres;
        faults.into_iter().for_each(|fault| report.add(fault));
        for (name, tool) in tools_of(declared) {
            let dialect = if is_postgres { Dialect::Postgres } else { Dialect::Sqlite };
            if let Some(tool) = SqlTool::new(name, tool, database, dialect, report)
                .filter(|tool| !may_ask || tool.verify(report))
            {
                declared::add_tool(registry, name, tool, report);
            }
        }
    }
}

fn database<'a>(
    declared: &config::Database,
    sql: impl Iterator<Item = &'a Text>,
) -> Result<Arc<dyn Database>, Fault> {
    let name = declared.name.clone();
    Ok(match &declared.store {
        Store::Tables(tables) => Arc::new(tables::Tables::new(name, tables, sql)?),
        Store::Sqlite { file, init } => {
            Arc::new(sqlite::File::new(name, file.clone(), init.clone()))
        }
        Store::Postgres { url, base } => Arc::new(postgres::Postgres::new(name, url, base)?),
    })
}

impl SqlTool {
    fn new(
        name: &Text,
        tool: &config::Tool,
        database: &Arc<dyn Database>,
        dialect: Dialect,
        report: &mut Report,
    ) -> Option<Self> {
        let spec = declared::spec(name, &tool.description, &tool.params, report);
        let answers = Answers::new(tool, &spec, report);
        let [statement, lookup] = [&tool.sql, &tool.lookup].map(|sql| {
            sql.as_ref().map(|sql| Statement::new(sql, dialect, &spec, report).map(Arc::new))
        });
        let (statement, lookup) =
            (statement??, lookup.map_or(Some(None), |lookup| lookup.map(Some))?);
        declared::require_use(
            &tool.params,
            |name| lookup.iter().chain([&statement]).any(|sql| sql.uses(name)),
            report,
        );
        Some(Self { spec, answers, lookup, statement, database: database.clone() })
    }

    fn verify(&self, report: &mut Report) -> bool {
        let statements = self.lookup.iter().chain([&self.statement]);
        let faults: Vec<_> = statements.filter_map(|statement| self.fault_in(statement)).collect();
        let is_sound = faults.is_empty();
        faults.into_iter().for_each(|fault| report.add(fault));
        is_sound
    }

    fn fault_in(&self, statement: &Arc<Statement>) -> Option<Fault> {
        let fault = |message: String| {
            Fault::at(&statement.source, format!("`{}`: {message}", self.spec.name))
        };
        match self.database.describe(statement) {
            Ok(columns) => {
                let name =
                    repeated(&columns).filter(|_| Arc::ptr_eq(statement, &self.statement))?;
                Some(fault(format!("two columns are named `{name}`")).help("rename one with `as`"))
            }
            Err(Trouble::Rejected(words, Some(about))) => Some(fault(words).focus(about)),
            Err(Trouble::Rejected(words, None)) => Some(fault(words)),
            Err(Trouble::Writes) => Some(fault(
                "this tool is read-only, and the statement is not a query that only reads".into(),
            )),
            Err(Trouble::Unavailable) => None,
        }
    }
}

impl Tool for SqlTool {
    fn spec(&self) -> &Spec {
        &self.spec
    }

    fn call<'a>(&'a self, arguments: Arguments, cx: &'a Context) -> Answer<'a> {
        Box::pin(async move {
            let read = Read {
                lookup: self.lookup.clone(),
                statement: self.statement.clone(),
                arguments: arguments.clone(),
                rows: self.answers.no_rows_yet(cx),
            };
            match self.database.clone().read(read, cx).await? {
                Some(rows) => self.answers.of(rows, &arguments),
                None => self.answers.not_found(&arguments),
            }
        })
    }
}

fn repeated(names: &[String]) -> Option<&String> {
    let mut seen = HashSet::new();
    names.iter().find(|name| !seen.insert(*name))
}

/// A database that was down at the start, or has changed since, can still give such a row.
fn repeated_column(name: &str) -> ToolError {
    ToolError::internal(format!("two columns are named `{name}`"))
}

fn outage(name: &Text, cause: &str) -> Fault {
    Fault::at(name, format!("`{name}` is out of order: {cause}")).severity(Severity::Outage)
}

fn unavailable(name: &Text, cause: impl std::fmt::Display) -> ToolError {
    ToolError::failed(format!("The database `{name}` is not available just now. Try again later."))
        .because(cause)
}
