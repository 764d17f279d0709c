//! Headless Chromium, driven through its DevTools pipe.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;

use base64::prelude::{BASE64_STANDARD, Engine};
use nix::unistd::getuid;
use serde_json::{Value, json};

use crate::program::{Args, missing, search_path};
use crate::sandbox::Sandbox;
use crate::wait::patience;

const PROGRAMS: [&str; 3] = ["chromium", "chromium-browser", "google-chrome"];

/// It talks to nothing but the page.
const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --hide-scrollbars \
    --disable-background-networking --disable-component-update --disable-sync --no-proxy-server \
    --remote-debugging-pipe";

/// Chromium reads commands from descriptor 3, and answers on 4.
const WITH_PIPE: &str = r#"exec "$@" 3<&0 4>&1 </dev/null >/dev/null"#;

/// One tab. The browser ends when it is dropped.
pub struct Browser {
    process: Child,
    messages: Receiver<Value>,
    session: Option<String>,
    last_id: u64,
    has_loaded: bool,
    _sandbox: Sandbox,
}

impl Browser {
    /// A window of 1200 by 900 pixels.
    #[track_caller]
    pub fn desktop() -> Self {
        let mut browser = Self::launch();
        let tab = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attach = json!({"targetId": tab["targetId"], "flatten": true});
        let session = browser.call("Target.attachToTarget", attach);
        browser.session = session["sessionId"].as_str().map(str::to_owned);
        browser.call("Page.enable", json!({}));
        browser.resize(1200, 900);
        browser
    }

    pub fn resize(&mut self, width: u32, height: u32) {
        let size =
            json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", size);
    }

    pub fn prefer_dark(&mut self, dark: bool) {
        let scheme = if dark { "dark" } else { "light" };
        let features = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
        self.call("Emulation.setEmulatedMedia", features);
    }

    /// Returns the page's visible text once it has loaded.
    #[track_caller]
    pub fn load(&mut self, url: &str) -> String {
        self.navigate(|browser| {
            let outcome = browser.call("Page.navigate", json!({"url": url}));
            assert!(outcome["errorText"].is_null(), "{url}: {outcome}");
        })
    }

    /// Follows the first link whose text is `text`, and returns the next page's visible text.
    #[track_caller]
    pub fn follow(&mut self, text: &str) -> String {
        let script = format!(
            "[...document.links].find(a => a.textContent == {}).click()",
            json!(text)
        );
        self.navigate(|browser| drop(browser.evaluate(&script)))
    }

    /// Submits the page's first form with `text` in its field, and returns the next page's text.
    #[track_caller]
    pub fn submit(&mut self, text: &str) -> String {
        self.submit_form(0, text)
    }

    /// The same for any form of the page, the first being 0.
    pub fn submit_form(&mut self, form: usize, text: &str) -> String {
        let script = format!(
            "document.forms[{form}].elements[0].value = {}; document.forms[{form}].requestSubmit()",
            json!(text)
        );
        self.navigate(|browser| drop(browser.evaluate(&script)))
    }

    /// What a reader sees, with each run of white space as one space.
    pub fn text(&mut self) -> String {
        let text = self.evaluate("document.body.innerText");
        let words = text.as_str().unwrap_or_default().split_whitespace();
        words.collect::<Vec<_>>().join(" ")
    }

    /// The value of a JavaScript expression. The page's own policy does not restrict it.
    #[track_caller]
    pub fn evaluate(&mut self, script: &str) -> Value {
        let request = json!({"expression": script, "returnByValue": true});
        let mut outcome = self.call("Runtime.evaluate", request);
        assert!(outcome["exceptionDetails"].is_null(), "{script}: {outcome}");
        outcome["result"]["value"].take()
    }

    /// Writes what the window shows as a PNG file.
    pub fn screenshot(&mut self, path: impl AsRef<Path>) {
        let shot = self.call("Page.captureScreenshot", json!({}));
        let png = BASE64_STANDARD.decode(shot["data"].as_str().unwrap_or_default());
        std::fs::write(path, png.expect("a screenshot is base64"))
            .expect("cannot save the screenshot");
    }

    #[track_caller]
    fn navigate(&mut self, begin: impl FnOnce(&mut Self)) -> String {
        self.has_loaded = false;
        begin(self);
        while !self.has_loaded {
            self.receive();
        }
        self.text()
    }

    #[track_caller]
    fn call(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let mut command = json!({"id": self.last_id, "method": method, "params": params});
        if let Some(session) = &self.session {
            command["sessionId"] = json!(session);
        }
        let pipe = self.process.stdin.as_mut().expect("stdin is piped");
        pipe.write_all(format!("{command}\0").as_bytes())
            .expect("Chromium has ended");
        loop {
            let mut message = self.receive();
            if message["id"] == self.last_id {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
        }
    }

    #[track_caller]
    fn receive(&mut self) -> Value {
        let message = self
            .messages
            .recv_timeout(patience())
            .expect("Chromium did not answer");
        self.has_loaded |= message["method"] == "Page.loadEventFired";
        message
    }

    fn launch() -> Self {
        let sandbox = Sandbox::new();
        let profile = sandbox.folder("profile", 0o700);
        let mut process = (sandbox.command("/bin/sh"))
            .args(["-c", WITH_PIPE, "browser"])
            .arg(find())
            .args(FLAGS.into_args())
            .arg("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
            .arg(format!("--user-data-dir={}", profile.display()))
            .args(getuid().is_root().then_some("--no-sandbox"))
            .env("TMPDIR", sandbox.dir())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .expect("cannot start /bin/sh");
        let answers = BufReader::new(process.stdout.take().expect("stdout is piped"));
        let (sender, messages) = mpsc::channel();
        thread::spawn(move || {
            let parsed = answers
                .split(0)
                .map_while(|bytes| serde_json::from_slice(&bytes.ok()?).ok());
            parsed
                .map(|message| sender.send(message))
                .all(|sent| sent.is_ok())
        });
        Self {
            process,
            messages,
            session: None,
            last_id: 0,
            has_loaded: false,
            _sandbox: sandbox,
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn find() -> PathBuf {
    let folders = search_path();
    let mut paths = PROGRAMS
        .iter()
        .flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
    paths
        .find(|path| path.is_file())
        .unwrap_or_else(|| missing("chromium", "chromium"))
}
