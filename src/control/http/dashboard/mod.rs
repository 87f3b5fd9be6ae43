//! The dashboard's files, built into the binary. They hold no data and need no token: the page
//! gets all that it shows from `/v1`, like any other client.

mod file;

use axum::Router;
use axum::http::header;
use axum::routing::get;

pub use self::file::report_file;

/// Only our own files load, requests go only to us, and no string can become markup or code.
const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

struct File {
    path: &'static str,
    content_type: &'static str,
    content: &'static str,
}

const PAGE: File = File {
    path: "/",
    content_type: "text/html; charset=utf-8",
    content: include_str!("page/index.html"),
};

macro_rules! assets {
    ($($content_type:literal: [$($name:literal),+ $(,)?]),+ $(,)?) => {
        &[$($(File {
            path: concat!("/assets/", $name),
            content_type: concat!($content_type, "; charset=utf-8"),
            content: include_str!(concat!("page/", $name)),
        }),+),+]
    };
}

const ASSETS: &[File] = assets! {
    "image/svg+xml": ["icon.svg"],
    "text/css": ["base.css", "panels.css", "rows.css"],
    "text/javascript": [
        "api.js", "budget.js", "commands.js", "dom.js", "format.js", "main.js", "reader.js",
        "recording.js", "route.js", "screen.js", "session.js", "storage.js", "store.js", "stream.js",
        "views/activity.js", "views/attempts.js", "views/attention.js", "views/evidence.js",
        "views/lanes.js", "views/look.js", "views/masthead.js", "views/overview.js",
        "views/page.js", "views/parts.js", "views/requirements.js", "views/run-form.js",
        "views/service.js", "views/sign-in.js", "views/specs.js", "views/task.js",
        "views/tasks.js", "views/timeline.js",
    ],
};

pub fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    ASSETS.iter().chain([&PAGE]).fold(Router::new(), |routes, file| {
        let headers = [
            (header::CONTENT_TYPE, file.content_type),
            (header::CONTENT_SECURITY_POLICY, CONTENT_POLICY),
            (header::REFERRER_POLICY, "no-referrer"),
        ];
        let reply = (headers, file.content);
        routes.route(file.path, get(move || std::future::ready(reply)))
    })
}
