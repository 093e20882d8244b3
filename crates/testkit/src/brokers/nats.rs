//! NATS with JetStream, alone or in a cluster.

use std::fs;
use std::ops::Deref;
use std::process::Command;
use std::sync::{LazyLock, mpsc};
use std::time::Duration;

use async_nats::{Client, ConnectOptions, RequestErrorKind, Subscriber};
use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::StreamExt;
use nkeys::KeyPair;
use serde_json::{Value, json};

use super::{BrokerNode, Delivery, Inbox, NatsOperator, RUNTIME, install};
use crate::{Certificates, Folder, PASSWORD, Port, USER, wait_for, wait_until};

static NKEY_USER: LazyLock<KeyPair> = LazyLock::new(KeyPair::new_user);

/// A server. [`USER`] may do anything with [`PASSWORD`], the user `reader` may not publish, and `writer` may not subscribe.
pub struct Nats {
    node: BrokerNode,
    client: Client,
    _route: Option<Port>,
}

impl Deref for Nats {
    type Target = BrokerNode;

    fn deref(&self) -> &BrokerNode {
        &self.node
    }
}

impl Nats {
    /// Starts one with further lines of configuration. With `certificates`, clients may choose TLS, and must then show
    /// a certificate.
    #[track_caller]
    pub fn start(settings: &str, certificates: Option<&Certificates>) -> Self {
        let tls = certificates.map(|it| format!("allow_non_tls: true\ntls {{ {} }}\n", tls_settings(it)));
        Self::with_users(usual_program(), &(tls.unwrap_or_default() + settings))
    }

    /// Starts one of release 2.10 that says nothing until a client has started TLS. Clients must show a
    /// certificate. Subscriptions are to be made on the second, which has no TLS and forms a cluster with it.
    #[track_caller]
    pub fn with_handshake_first(certificates: &Certificates) -> [Self; 2] {
        let tls = format!("tls {{ {}, handshake_first: true }}\n", tls_settings(certificates));
        Self::cluster_of([&tls, ""], || install::newer_nats().expect("NATS 2.10"))
    }

    /// Starts one without JetStream, which admits only the users of `operator`.
    #[track_caller]
    pub fn with_operator(operator: &NatsOperator) -> Self {
        let login = ConnectOptions::with_credentials(&operator.credentials()).expect("credentials");
        Self::launch(usual_program(), &operator.settings(), login)
    }

    /// The seed of an NKey that may do anything, wherever [`USER`] may.
    pub fn seed() -> String {
        NKEY_USER.seed().expect("a new key has a seed")
    }

    /// The seed of a user's NKey that no server knows.
    pub fn unknown_seed() -> String {
        KeyPair::new_user().seed().expect("a new key has a seed")
    }

    /// Starts a cluster of three. Each is named after its port.
    #[track_caller]
    pub fn cluster() -> [Self; 3] {
        Self::cluster_of([""; 3], usual_program)
    }

    #[track_caller]
    fn cluster_of<const N: usize>(settings: [&str; N], program: fn() -> Command) -> [Self; N] {
        let members = settings.map(|settings| (settings, Port::reserve()));
        let routes = members.each_ref().map(|(_, port)| format!("nats://127.0.0.1:{}", port.number()));
        members.map(|(settings, port)| {
            let cluster =
                format!("cluster {{ name: kit, listen: \"127.0.0.1:{}\", routes: {routes:?} }}", port.number());
            Self { _route: Some(port), ..Self::with_users(program(), &format!("{settings}{cluster}")) }
        })
    }

    #[track_caller]
    fn with_users(program: Command, settings: &str) -> Self {
        let users = json!([
            {"user": USER, "password": PASSWORD},
            {"user": "reader", "password": PASSWORD, "permissions": {"publish": {"deny": ">"}}},
            {"user": "writer", "password": PASSWORD, "permissions": {"subscribe": {"deny": ">"}}},
            {"nkey": NKEY_USER.public_key()},
        ]);
        let own = format!("jetstream {{ store_dir: data }}\nauthorization {{ timeout: 60, users: {users} }}\n");
        Self::launch(program, &(own + settings), login())
    }

    #[track_caller]
    fn launch(mut program: Command, settings: &str, login: ConnectOptions) -> Self {
        let (folder, port) = (Folder::create(), Port::reserve());
        let own = format!("listen: \"127.0.0.1:{0}\"\nserver_name: \"{0}\"\n", port.number());
        fs::write(folder.join("nats.conf"), own + settings).expect("the folder is writable");
        program.args(["--config", "nats.conf"]);
        let node = BrokerNode::start(program, "Server is ready", port, folder);
        let options = login.request_timeout(Some(Duration::from_secs(2))).retry_on_initial_connect();
        let client = RUNTIME.block_on(options.connect(node.address())).expect("an address");
        Self { node, client, _route: None }
    }

    /// Has `async-nats` publish and flush `body` through `port`, and then ends that client as abruptly as it can be.
    #[track_caller]
    pub fn publish_with_async_nats(port: u16, subject: &'static str, body: String) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().expect("a runtime");
        let _client = runtime.block_on(async {
            let client = login().connect(format!("127.0.0.1:{port}")).await.expect("a connection");
            client.publish(subject, body.into()).await.expect("it takes the message");
            client.flush().await.expect("it flushes");
            client
        });
        drop(runtime);
    }

    /// Its URL, with the login of [`USER`].
    pub fn url(&self) -> String {
        format!("nats://{USER}:{PASSWORD}@{}", self.address())
    }

    /// Makes a request of `$JS.API.{action}` until it succeeds.
    #[track_caller]
    pub fn manage(&self, action: &str, request: &Value) -> Value {
        wait_for(action, || ask(&self.client, &format!("$JS.API.{action}"), request))
    }

    /// Has a stream store `text` under `subject`.
    #[track_caller]
    pub fn publish(&self, subject: &str, text: &str) {
        wait_for("a stream", || ask(&self.client, subject, &text.into()));
    }

    /// Reads the stream `name`, from its first message on.
    pub fn stream(&self, name: &str) -> Inbox {
        let (client, subject) = (self.client.clone(), format!("$JS.API.STREAM.MSG.GET.{name}"));
        Inbox::new(move |all| {
            while let Some(reply) = ask(&client, &subject, &json!({"seq": all.len() + 1})) {
                let text = |field: &str| reply["message"][field].as_str().unwrap_or_default();
                let decode = |field| BASE64_STANDARD.decode(text(field)).expect("base64");
                let block = String::from_utf8(decode("hdrs")).expect("headers are UTF-8");
                let headers = block.lines().filter_map(|line| line.split_once(": "));
                let headers = headers.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
                all.push(Delivery { headers, ..Delivery::new(text("subject"), &decode("data")) });
            }
        })
    }

    /// Answers each request to `subjects` with each of `replies`, as a subscriber that is no stream may.
    #[track_caller]
    pub fn answer(&self, subjects: &'static str, replies: &'static [&'static str]) {
        let (client, mut subscriber) = (self.client.clone(), self.subscribe(subjects));
        RUNTIME.spawn(async move {
            while let Some(address) = subscriber.next().await.and_then(|request| request.reply) {
                for &reply in replies {
                    drop(client.publish(address.clone(), reply.into()).await);
                }
            }
        });
    }

    #[track_caller]
    fn subscribe(&self, subjects: &'static str) -> Subscriber {
        let subscriber = RUNTIME.block_on(self.client.subscribe(subjects)).expect("a subscription");
        // The server takes a connection's orders in turn.
        wait_until("the subscription", || {
            let answer = RUNTIME.block_on(self.client.request("nobody", "".into()));
            answer.is_err_and(|error| error.kind() == RequestErrorKind::NoResponders)
        });
        subscriber
    }

    /// Subscribes to `subjects`.
    #[track_caller]
    pub fn subjects(&self, subjects: &'static str) -> Inbox {
        let mut subscriber = self.subscribe(subjects);
        let (sender, receiver) = mpsc::channel();
        RUNTIME.spawn(async move {
            while subscriber.next().await.is_some_and(|it| sender.send(Delivery::new(it.subject, &it.payload)).is_ok())
            {
            }
        });
        Inbox::new(move |all| all.extend(receiver.try_iter()))
    }
}

#[track_caller]
fn usual_program() -> Command {
    Command::new(install::nats().expect("NATS"))
}

fn login() -> ConnectOptions {
    ConnectOptions::with_user_and_password(USER.to_owned(), PASSWORD.to_owned())
}

fn tls_settings(Certificates { ca, server, .. }: &Certificates) -> String {
    format!("ca_file: {ca:?}, cert_file: {:?}, key_file: {:?}, verify: true, timeout: 60", server.cert, server.key)
}

/// `None` without an answer, or with an error in it.
fn ask(client: &Client, subject: &str, request: &Value) -> Option<Value> {
    let reply = RUNTIME.block_on(client.request(subject.to_owned(), request.to_string().into())).ok()?;
    serde_json::from_slice::<Value>(&reply.payload).ok().filter(|reply| reply["error"].is_null())
}
