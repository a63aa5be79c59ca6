//! A connection that is opened on demand, and whose calls have a time limit.

use std::time::Duration;

use tokio::time::timeout;

use crate::address::{Address, Target};
use crate::config::Settings;
use crate::error::{Error, Result};
use crate::net::connection::Connection;
use crate::wire::Request;

#[derive(Debug)]
pub(super) struct Link {
    target: Target,
    request_timeout: Duration,
    connection: Option<Connection>,
}

impl Link {
    /// A link to the first of `addresses` that answers.
    pub fn new(settings: &Settings, addresses: Vec<Address>) -> Self {
        let target = settings.target(addresses, None, settings.connection_setup_timeout);
        Self { target, request_timeout: settings.request_timeout, connection: None }
    }

    pub fn leads_to(&self, address: &Address) -> bool {
        self.target.addresses.contains(address)
    }

    /// `wait` is how long the request itself allows the broker to hold it.
    pub async fn call<R: Request>(&mut self, request: &R, wait: Duration) -> Result<R::Response> {
        let mut connection = match self.connection.take() {
            Some(connection) => connection,
            None => Connection::open(&self.target).await?,
        };
        let limit = self.request_timeout;
        let silent =
            |_| Error::connection(format_args!("no answer within {limit:?} (request.timeout.ms)"));
        let answer = timeout(limit + wait, connection.call(request)).await.map_err(silent);
        let response = answer.and_then(|answer| answer).map_err(|error| {
            error.context(format_args!("{} request to {}", R::API.name, connection.address))
        })?;
        self.connection = Some(connection);
        Ok(response)
    }
}
