//! The driver's web UI.

use std::io;

use axum::Router;
use axum::http::header::{CONTENT_SECURITY_POLICY, HOST};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{Html, IntoResponse};
use axum::routing::get;
use tokio::net::TcpListener;

use crate::{History, pages};

/// Serves the pages of `history` until the listener fails. `base` is the path under which a proxy
/// shows them, or empty. On a loopback address it answers only requests for localhost.
pub async fn serve(listener: TcpListener, history: History, base: String) -> io::Result<()> {
    let is_private = listener.local_addr()?.ip().is_loopback();
    let answer = async move |uri: Uri, headers: HeaderMap| {
        let host = headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
        // A site could otherwise point its own name at loopback, and read the pages in a browser.
        if is_private && !names_loopback(host) {
            return (StatusCode::FORBIDDEN, "the UI answers only as localhost\n").into_response();
        }
        match pages::live(&history.0.lock().report, &base, uri.path().trim_start_matches('/')) {
            Some(page) => ([(CONTENT_SECURITY_POLICY, pages::POLICY)], Html(page)).into_response(),
            None => {
                (StatusCode::NOT_FOUND, "there is no such page, or no longer\n").into_response()
            }
        }
    };
    axum::serve(listener, Router::new().fallback(get(answer))).await
}

fn names_loopback(host: &str) -> bool {
    let name = host
        .rsplit_once(':')
        .filter(|(_, port)| port.parse::<u16>().is_ok())
        .map_or(host, |(name, _)| name);
    ["localhost", "127.0.0.1", "[::1]"].contains(&name)
}
