//! Tests that drive the real binary, over sockets and pipes. One module a subject.

mod access;
mod api;
mod architecture;
mod arguments;
mod audit;
mod check;
mod clients;
mod command_line;
mod config;
mod confirmation;
mod connect;
mod console;
mod data_files;
mod docs_cache;
mod docs_folder;
mod docs_formats;
mod docs_fresh;
mod docs_queries;
mod docs_read;
mod docs_search;
mod examples;
mod files;
mod init;
mod json_rpc;
mod manual;
mod mcp;
mod oauth;
mod observability;
mod pipeline;
#[cfg(unix)]
mod postgres;
mod reload;
mod resources;
mod scopes;
#[cfg(unix)]
mod shutdown;
mod sources;
mod sqlite;
mod stdio;
mod streams;
mod support;
mod support_assistant;
mod toolsets;
mod writes;
