//! A SQL tool that only reads.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::future::LocalBoxFuture;
use toolbooth_config::Report;
use toolbooth_registry::{Answer, Arguments, Context, Spec, Tool};
use toolbooth_toolkit::declared::Rows;

use super::{Database, DescribeError, Described, Plan, Statement};

pub struct ReadTool {
    pub(super) plan: Plan,
    pub(super) database: Arc<dyn Database>,
}

/// The input of one read. The lookup and the statement see the same state of the database.
#[derive(Clone)]
pub struct Read {
    pub lookup: Option<Arc<Statement>>,
    pub statement: Arc<Statement>,
    pub arguments: Arguments,
    pub rows: Rows,
    /// Whether to also fetch the type of each column, which the rules of a write need.
    pub wants_types: bool,
}

impl Read {
    pub fn statements(&self) -> impl Iterator<Item = &Statement> {
        self.lookup.iter().chain([&self.statement]).map(Arc::as_ref)
    }
}

impl ReadTool {
    /// `known` has the descriptions that the database has already given, by statement id.
    pub fn verify(&self, known: &mut HashMap<u64, Described>, report: &mut Report) -> bool {
        let mut is_valid = true;
        for sql in self.plan.statements() {
            let described = known.remove(&sql.id).unwrap_or_else(|| self.database.describe(sql));
            // The data may yet be mended, so its tool stays and gives the cause when it is called.
            let may_recover = matches!(described, Err(DescribeError::Data(_)));
            let columns = self.plan.columns(sql, described, sql.id == self.plan.statement.id);
            is_valid &= report.record(columns).is_some() || may_recover;
        }
        is_valid
    }
}

impl Tool for ReadTool {
    fn spec(&self) -> &Spec {
        &self.plan.spec
    }

    fn call<'a>(&'a self, arguments: Arguments, cx: &'a Context) -> Answer<'a> {
        Box::pin(async move {
            let Plan { answers, lookup, statement, .. } = &self.plan;
            let read = Read {
                lookup: lookup.clone(),
                statement: statement.clone(),
                arguments: arguments.clone(),
                rows: answers.empty_rows(cx),
                wants_types: false,
            };
            match self.database.clone().read(read, cx).await? {
                Some(rows) => answers.of(rows, &arguments),
                None => answers.not_found(&arguments),
            }
        })
    }

    fn ready(&self) -> LocalBoxFuture<'_, ()> {
        Box::pin(async {
            for statement in self.plan.statements() {
                self.database.ready(statement).await;
            }
        })
    }
}
