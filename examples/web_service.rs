//! A web service whose requests share one producer. It passes the caller's W3C trace context on in
//! headers, and at Ctrl-C or SIGTERM finishes its requests and then its records.
//!
//! ```sh
//! cargo run --example web_service -- client.properties
//! curl -d paid localhost:8080/orders/user-7
//! ```

use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use franker::{BoxError, Config, Outcome, Producer, ProducerRecord};
use tokio::net::TcpListener;

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    tracing_subscriber::fmt().with_writer(std::io::stderr).init();
    let settings = std::env::args().nth(1).ok_or("usage: web_service SETTINGS_FILE")?;
    // A request waits for its record, so these two bound the time to shut down as well.
    let limits = Config::default()
        .max_block(Duration::from_secs(2))
        .delivery_timeout(Duration::from_secs(20));
    let producer = Producer::connect(limits.load_file(settings)?).await?;
    serve(TcpListener::bind("127.0.0.1:8080").await?, producer, stop_signal()?).await
}

async fn serve(
    listener: TcpListener,
    producer: Producer,
    stop: impl Future<Output = ()> + Send + 'static,
) -> Result<(), BoxError> {
    let app = Router::new().route("/orders/{user}", post(place_order)).with_state(producer.clone());
    axum::serve(listener, app).with_graceful_shutdown(stop).await?;
    // Only now, so that no request meets a closed producer. A caller who hung up has left a record.
    Ok(producer.close().await?)
}

async fn place_order(
    State(producer): State<Producer>,
    Path(user): Path<String>,
    headers: HeaderMap,
    order: Bytes,
) -> (StatusCode, &'static str) {
    let mut record = ProducerRecord::new("orders").key(&user).value(&order[..]);
    // Unchanged, as the standard asks of a service that records no spans of its own.
    for name in ["traceparent", "tracestate"] {
        for value in headers.get_all(name) {
            record = record.header(name, value);
        }
    }
    let Err(error) = async { producer.send(record).await?.await }.await else {
        return (StatusCode::CREATED, "written\n");
    };
    tracing::error!("{error}");
    match error.outcome() {
        Outcome::NotWritten => (StatusCode::SERVICE_UNAVAILABLE, "not written; try again\n"),
        Outcome::Unknown => (StatusCode::GATEWAY_TIMEOUT, "may have been written\n"),
    }
}

fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let mut terminate = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    #[cfg(windows)]
    let mut terminate = tokio::signal::windows::ctrl_shutdown()?;
    Ok(async move {
        tokio::select! {
            _ = tokio::signal::ctrl_c() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[tokio::test]
async fn an_order_carries_its_trace_and_the_service_ends_cleanly() -> Result<(), BoxError> {
    use franker_http::Method;

    const TRACE: &str = "00-0123456789abcdef0123456789abcdef-0123456789abcdef-01";
    let (broker, listener) =
        (franker::broker::Broker::start()?, TcpListener::bind("127.0.0.1:0").await?);
    let url = format!("http://{}/orders/user-7", listener.local_addr()?).parse()?;
    let request =
        franker_http::request(Method::POST, &url, &[], std::time::Duration::from_secs(60))?;
    let call = async { drop(request.header("traceparent", TRACE).body("paid").send().await) };
    serve(listener, Producer::connect(broker.config()).await?, call).await?;

    let [record] = &broker.records("orders")?[..] else { panic!("not one record") };
    assert_eq!(
        (record.value_str(), record.header("traceparent")),
        (Some("paid"), Some(TRACE.as_bytes()))
    );
    Ok(())
}
