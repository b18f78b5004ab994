//! SQL tools, over SQLite, PostgreSQL, MySQL and data files.

mod cell_type;
mod changes;
mod confirmations;
mod dialect;
mod explore;
mod mysql;
mod postgres;
mod progress;
mod read;
mod remote;
pub mod schema;
mod shape;
mod sqlite;
mod statement;
mod tables;
mod tokens;
mod values;
mod write;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use futures_util::future::LocalBoxFuture;
use serde_json::Value;
use toolbooth_config::{self as config, Config, Diagnostic, Report, Severity, Store, Text, Tool};
use toolbooth_registry::{
    Answer, Context, HealthCheck, Pending, Registry, Source, SourceKind, Spec, ToolError,
};
use toolbooth_toolkit::declared::{self, Answers, Rows};
use toolbooth_util::text::quoted;
use toolbooth_util::{ReloadCache, parallel};

use confirmations::ConfirmationTable;
use dialect::Dialect;
use explore::catalog::{self, Part};
pub use explore::survey::{Survey, SurveyedTable, survey};
use explore::{Explored, Query};
use read::{Read, ReadTool};
use remote::Pool;
use shape::WriteShape;
use statement::Statement;
use write::{Write, WriteTool};

/// The items that the targets in `fuzz/` test. They may change in any release.
#[doc(hidden)]
pub mod internals {
    pub use crate::dialect::Dialect;
    pub use crate::explore::resolver::resolve;
    pub use crate::tokens::{Kind, tokens};
}

/// The fewest tools whose SQL is worth a thread to read.
const TOOLS_FOR_A_THREAD: usize = 200;

/// A database backend. It can outlive its config, so it must store no positions in that config.
trait Database: HealthCheck + 'static {
    fn dialect(&self) -> Dialect;

    /// Connects to the database. Returns a diagnostic for each outage or setup error.
    fn open(&self, declared: &config::Database) -> Vec<Diagnostic>;

    /// Checks with the database that the statement only reads, and returns its column names.
    fn describe(&self, statement: &Statement) -> Described;

    /// Describes many statements, in order.
    fn describe_each(&self, statements: &[&Statement]) -> Vec<Described> {
        statements.iter().map(|statement| self.describe(statement)).collect()
    }

    /// Resolves once the data that a statement reads has been loaded.
    fn ready<'a>(&'a self, _: &'a Statement) -> LocalBoxFuture<'a, ()> {
        Box::pin(async {})
    }

    /// Runs a read. Returns `None` if its lookup found no row.
    fn read<'a>(self: Arc<Self>, read: Read, cx: &'a Context) -> Pending<'a, Option<Rows>>;

    /// Returns a part of the schema, as rows that deserialize to its type.
    fn catalog<'a>(self: Arc<Self>, part: Part<'a>, cx: &'a Context) -> Pending<'a, Vec<Value>> {
        Box::pin(catalog::by_sql(self, part, cx))
    }

    /// Runs a query that a caller wrote, behind the database's own guards.
    fn explore<'a>(self: Arc<Self>, query: Query, cx: &'a Context) -> Pending<'a, Explored>;

    fn writable(self: Arc<Self>) -> Option<Arc<dyn Writable>>;
}

trait Writable: Database {
    /// Returns the names of the columns that a write returns, without running it.
    fn describe_write(&self, statement: &Statement, shape: &WriteShape) -> Described;

    /// Runs a write in one transaction, and commits if [`Write::should_commit`] is true.
    fn write(self: Arc<Self>, write: Write) -> Answer<'static>;

    /// Runs internal statements in one transaction, and commits unless the call is a dry run.
    /// Returns the number of rows that the last statement changed.
    fn execute(self: Arc<Self>, statements: Vec<String>, cx: &Context) -> Pending<'static, u64>;
}

/// The names of a statement's result columns, or the reason why the database gave none.
type Described = Result<Vec<String>, DescribeError>;

#[derive(Clone)]
enum DescribeError {
    /// The database's error message, and the part of the SQL that it refers to, if known.
    Rejected(String, Option<String>),
    Writes,
    /// The statement is valid, but a data file has a fault that would make its answer wrong.
    Data(String),
    /// The database cannot check the statement at the moment, for example because it is down.
    Unavailable,
}

/// The parts that read tools and write tools have in common.
struct Plan {
    spec: Spec,
    answers: Answers,
    lookup: Option<Arc<Statement>>,
    statement: Arc<Statement>,
}

pub fn register(
    registry: &mut Registry,
    config: &Config,
    cache: &mut ReloadCache,
    report: &mut Report,
) {
    let tools_of = |database: &config::Database| {
        let name = Some(database.name.clone());
        declared::tools(config).filter(move |(_, tool)| tool.database == name)
    };
    let confirmations = config.confirmations.as_ref().filter(|_| !config.read_only);
    let mut databases = Vec::new();
    for declared in &config.databases {
        let tools: Vec<_> = tools_of(declared).map(|(_, tool)| tool).collect();
        let has_confirmations = confirmations == Some(&declared.name);
        let built = report.record(database(config, declared, &tools, has_confirmations, cache));
        databases.extend(built.map(|database| (declared, database)));
    }
    // Open the databases in parallel, so that startup waits only as long as the slowest one takes.
    let diagnostics: Vec<Vec<Diagnostic>> = std::thread::scope(|scope| {
        let opening: Vec<_> = databases
            .iter()
            .map(|(declared, database)| (declared, scope.spawn(|| database.open(declared))))
            .collect();
        let panicked = |name| vec![outage(name, "opening it failed unexpectedly")];
        opening
            .into_iter()
            .map(|(declared, thread)| thread.join().unwrap_or_else(|_| panicked(&declared.name)))
            .collect()
    });
    for ((declared, database), diagnostics) in databases.iter().zip(diagnostics) {
        let may_describe = diagnostics.is_empty() || database.dialect().is_embedded();
        diagnostics.into_iter().for_each(|diagnostic| report.add(diagnostic));
        if let Some(name) = confirmations.filter(|name| **name == declared.name) {
            let writable = report.record(writable(database.clone(), name));
            let table =
                writable.map(|database| ConfirmationTable { name: name.to_string(), database });
            registry.confirmations = table.map(|table| Arc::new(table) as _);
        }
        let explorers = explore::tool_names(declared);
        let names = tools_of(declared).map(|(name, _)| name).chain(&explorers);
        let source = Source::new(SourceKind::Database, &declared.name, names, database.clone());
        let system = match declared.store {
            Store::Postgres { .. } => "postgresql",
            Store::MySql { .. } => "mysql",
            Store::Sqlite { .. } | Store::Tables(_) => "sqlite",
        };
        registry
            .add_source(Source { attributes: vec![("db.system.name", system.into())], ..source });
        explore::register(registry, (config, declared), database.clone(), may_describe, report);
        let tools: Vec<_> = tools_of(declared).collect();
        add_tools(registry, &tools, database, may_describe, report);
    }
}

/// Adds the tools of one database. With `may_describe`, the database checks each statement first.
fn add_tools(
    registry: &mut Registry,
    tools: &[&(Text, Tool)],
    database: &Arc<dyn Database>,
    may_describe: bool,
    report: &mut Report,
) {
    let planned = parallel::map(tools, TOOLS_FOR_A_THREAD, |(name, tool)| {
        let mut own = Report::default();
        (name, tool, Plan::new(name, tool, database.dialect(), &mut own), own)
    });
    let reads = planned.iter().filter(|(_, tool, ..)| may_describe && !tool.writes);
    let statements: Vec<_> =
        reads.flat_map(|(.., plan, _)| plan).flat_map(Plan::statements).collect();
    let ids = statements.iter().map(|statement| statement.id);
    let mut descriptions: HashMap<_, _> = ids.zip(database.describe_each(&statements)).collect();
    for (name, tool, plan, own) in planned {
        report.merge(own);
        let Some(plan) = plan else { continue };
        if tool.writes {
            let made = WriteTool::new(plan, tool, database.clone(), report);
            if let Some(tool) = made.filter(|tool| !may_describe || tool.verify(report)) {
                declared::add_tool(registry, name, tool, report);
            }
        } else {
            declared::require_use(&tool.params, |name| plan.uses(name), report);
            let tool = ReadTool { plan, database: database.clone() };
            if !may_describe || tool.verify(&mut descriptions, report) {
                declared::add_tool(registry, name, tool, report);
            }
        }
    }
}

fn database(
    config: &Config,
    declared: &config::Database,
    tools: &[&Tool],
    has_confirmations: bool,
    cache: &mut ReloadCache,
) -> Result<Arc<dyn Database>, Diagnostic> {
    let name = declared.name.get_ref();
    Ok(match &declared.store {
        Store::Tables(tables) => Arc::new(tables::Tables::new(name, tables, config, cache)),
        Store::Sqlite { file, init } => {
            if has_confirmations && tools.is_empty() && init.is_none() {
                // An empty file is a valid database. If this fails, `open` reports the error.
                let _ = std::fs::File::create_new(file);
            }
            let is_written = has_confirmations || tools.iter().any(|tool| tool.writes);
            cache.get_or_create((name, file, is_written), || {
                Ok(sqlite::File::new(name, file, is_written))
            })?
        }
        Store::Postgres { url, base } => cache
            .get_or_create((name, url.0.get_ref(), base), || {
                Pool::<postgres::Session>::at(name, url, base)
            })?,
        Store::MySql { url, base } => cache.get_or_create((name, url.0.get_ref(), base), || {
            Pool::<mysql::Session>::at(name, url, base)
        })?,
    })
}

/// Returns the database as a [`Writable`], or a diagnostic at `place` if it is read-only.
fn writable(database: Arc<dyn Database>, place: &Text) -> Result<Arc<dyn Writable>, Diagnostic> {
    database.writable().ok_or_else(|| {
        Diagnostic::at(place, "data files are read-only")
            .help("write to a `sqlite`, `postgres` or `mysql` database")
    })
}

impl Plan {
    fn new(name: &Text, tool: &Tool, dialect: Dialect, report: &mut Report) -> Option<Self> {
        let spec = declared::tool_spec(name, tool, report);
        let answers = Answers::new(tool, &spec, report);
        let [statement, lookup] = [tool.statements().first(), tool.lookup.as_ref()]
            .map(|sql| sql.map(|sql| Statement::new(sql, dialect, &spec, report).map(Arc::new)));
        let lookup = lookup.map_or(Some(None), |lookup| lookup.map(Some))?;
        Some(Self { spec, answers, lookup, statement: statement?? })
    }

    fn statements(&self) -> impl Iterator<Item = &Statement> {
        self.lookup.iter().chain([&self.statement]).map(Arc::as_ref)
    }

    fn uses(&self, name: &str) -> bool {
        self.statements().any(|sql| sql.uses(name))
    }

    /// Turns the database's description of a statement into column names or a diagnostic. Returns
    /// `None` if the database was unavailable. With `needs_names`, repeated names are an error.
    fn columns(
        &self,
        statement: &Statement,
        described: Described,
        needs_names: bool,
    ) -> Result<Option<Vec<String>>, Diagnostic> {
        let diagnostic = |message: &str| {
            Diagnostic::at(&statement.source, format!("`{}`: {message}", self.spec.name))
        };
        match described {
            Ok(columns) => match repeated(&columns).filter(|_| needs_names) {
                Some(name) => Err(diagnostic(&format!("two columns are named `{name}`"))
                    .help("rename one with `as`")),
                None => Ok(Some(columns)),
            },
            Err(DescribeError::Rejected(text, Some(about))) => Err(diagnostic(&text).focus(about)),
            Err(DescribeError::Rejected(text, None)) => Err(diagnostic(&text)),
            Err(DescribeError::Writes) if self.spec.writes.is_some() => {
                Err(diagnostic("a lookup must only read, and needs no lock"))
            }
            Err(DescribeError::Writes) => Err(diagnostic(
                "this tool is read-only, and the statement is not a query that only reads",
            )
            .help("a tool that changes rows needs `writes = true`")),
            Err(DescribeError::Data(cause)) => Err(diagnostic(&cause).severity(Severity::Outage)),
            Err(DescribeError::Unavailable) => Ok(None),
        }
    }
}

/// Quotes any text as a SQL identifier.
pub fn identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

fn repeated(names: &[String]) -> Option<&String> {
    let mut seen = HashSet::new();
    names.iter().find(|name| !seen.insert(*name))
}

/// Builds the error for a repeated column name. In a declared tool, startup misses one if the
/// database was down then, or has changed since.
fn repeated_column(name: &str) -> ToolError {
    let name = quoted(name);
    ToolError::failed(format!("Two columns are named {name}. Give each its own name with `as`."))
        .because(format!("two columns are named {name}"))
}

fn outage(name: &Text, cause: &str) -> Diagnostic {
    Diagnostic::at(name, format!("`{name}` is out of order: {cause}")).severity(Severity::Outage)
}

fn unavailable(name: &str, cause: impl std::fmt::Display) -> ToolError {
    ToolError::failed(format!("The database `{name}` is not available just now. Try again later."))
        .because(cause)
}
