//! Turns a fleet's settings into models, tools and platform adapters.

use baton_config::EncoderConfig;
use baton_ports::encoder::Encoder;
use std::sync::Arc;

use baton_computer::{Hub, Locals};
use baton_config::{Connection, Fleet, ModelApi, ModelConfig};
use baton_ports::classifier::Classifier;
use baton_ports::computer::Computers;
use baton_ports::files::{FileReader, Transcriber};
use baton_ports::host::WeakHost;
use baton_ports::model::{Model, ModelError};
use baton_ports::tool::Tool;
use baton_protocol::Connector;
use baton_service::{Clock, Engine, Setup, Wiring};
use baton_store::Store;

use crate::flags::Flags;

/// The real parts.
pub struct Parts {
    locals: Arc<Locals>,
    mcp: baton_mcp::Servers,
}

/// It does no work until it is started.
pub fn engine(flags: &Flags, store: Store, fleet: Fleet) -> Engine {
    Engine::new(Setup { store, fleet, wiring: Arc::new(Parts::new(flags)), clock: Clock::system() })
}

pub fn locals(flags: &Flags) -> Arc<Locals> {
    Locals::new(flags.data.clone(), flags.fleet.folder().map(Into::into))
}

impl Parts {
    pub fn new(flags: &Flags) -> Self {
        let folders =
            baton_mcp::Folders { data: flags.data.clone(), fleet: flags.fleet.folder().map(Into::into) };
        Self { locals: locals(flags), mcp: baton_mcp::Servers::new(folders) }
    }

    fn hub(&self, engine: &WeakHost) -> Hub {
        Hub::new(self.locals.clone(), engine.clone())
    }
}

impl Wiring for Parts {
    fn model(&self, config: &ModelConfig) -> Result<Arc<dyn Model>, ModelError> {
        match config.api {
            ModelApi::Embedded => Ok(baton_embedded::connect(config)),
            _ => baton_models::connect(config),
        }
    }

    fn tools(&self, fleet: &Fleet, engine: &WeakHost) -> Vec<Arc<dyn Tool>> {
        let mut tools = baton_tools::web(fleet);
        tools.extend(self.hub(engine).tools());
        tools.extend([baton_tools::request(fleet, engine), self.mcp.tool(fleet, engine)]);
        tools
    }

    fn computers(&self, engine: &WeakHost) -> Option<Arc<dyn Computers>> {
        Some(Arc::new(self.hub(engine)))
    }

    fn triage(&self, encoder: &EncoderConfig) -> Option<Arc<dyn Classifier>> {
        Some(baton_embedded::triage(encoder))
    }

    fn encoder(&self, encoder: &EncoderConfig) -> Option<Arc<dyn Encoder>> {
        Some(baton_embedded::encoder(encoder))
    }

    fn reader(&self) -> Option<Arc<dyn FileReader>> {
        Some(Arc::new(baton_files::Reader::default()))
    }

    fn transcriber(&self, model: &ModelConfig) -> Option<Arc<dyn Transcriber>> {
        Some(match model.api {
            ModelApi::Embedded => baton_embedded::transcriber(model),
            _ => baton_models::transcriber(model),
        })
    }

    fn connector(&self, connection: &Connection) -> Result<Arc<dyn Connector>, String> {
        match connection.clone() {
            #[cfg(feature = "slack")]
            Connection::Slack(connection) => Ok(slack(connection)),
            #[cfg(feature = "matrix")]
            Connection::Matrix(connection) => Ok(matrix(connection)),
            #[cfg(feature = "discord")]
            Connection::Discord(connection) => Ok(discord(connection)),
            #[cfg(feature = "x")]
            Connection::X(connection) => Ok(x(connection)),
            #[cfg(feature = "email")]
            Connection::Email(baton_config::EmailConnection { mailbox: own, smtp, max_per_day }) => {
                Ok(baton_email::connector(baton_email::Settings { mailbox: mailbox(own), smtp, max_per_day }))
            }
            #[cfg(feature = "email")]
            Connection::Mailbox(watched) => Ok(baton_email::watcher(mailbox(watched))),
            #[allow(unreachable_patterns, reason = "reached only in a build that lacks an adapter")]
            other => Err(format!("this build lacks the `{}` feature", other.platform())),
        }
    }
}

#[cfg(feature = "slack")]
fn slack(connection: baton_config::SlackConnection) -> Arc<dyn Connector> {
    use baton_config::{SlackConnection, SlackDelivery};
    use baton_slack::{Delivery, Settings};

    let SlackConnection { url, bot_token, delivery } = connection;
    let delivery = match delivery {
        SlackDelivery::SocketMode { app_token } => Delivery::SocketMode { app_token },
        SlackDelivery::EventsApi { signing_secret } => Delivery::EventsApi { signing_secret },
    };
    baton_slack::connector(Settings { url, bot_token, delivery })
}

#[cfg(feature = "matrix")]
fn matrix(connection: baton_config::MatrixConnection) -> Arc<dyn Connector> {
    use baton_config::{MatrixConnection, MatrixLogin};
    use baton_matrix::{Login, Settings};

    let MatrixConnection { url, user, login, recovery_key } = connection;
    let login = match login {
        MatrixLogin::Password(password) => Login::Password(password),
        MatrixLogin::AccessToken(token) => Login::AccessToken(token),
    };
    baton_matrix::connector(Settings { url, user, login, recovery_key })
}

#[cfg(feature = "discord")]
fn discord(connection: baton_config::DiscordConnection) -> Arc<dyn Connector> {
    let baton_config::DiscordConnection { url, token } = connection;
    baton_discord::connector(baton_discord::Settings { url, token })
}

#[cfg(feature = "x")]
fn x(connection: baton_config::XConnection) -> Arc<dyn Connector> {
    use baton_config::XSpelling;
    use baton_x::{Settings, Spelling};

    baton_x::connector(Settings {
        url: connection.url,
        access_token: connection.access_token,
        refresh_token: connection.refresh_token,
        client_id: connection.client_id,
        client_secret: connection.client_secret,
        bearer_token: connection.bearer_token,
        premium: connection.premium,
        poll: connection.poll,
        links: connection.links,
        dms: connection.dms,
        spelling: match connection.spelling {
            XSpelling::Tweet => Spelling::Tweet,
            XSpelling::Post => Spelling::Post,
        },
    })
}

#[cfg(feature = "email")]
fn mailbox(mailbox: baton_config::Mailbox) -> baton_email::Mailbox {
    let baton_config::Mailbox { address, imap, user, password, folder, vouched_by } = mailbox;
    baton_email::Mailbox { address, imap, user, password, folder, vouched_by }
}
