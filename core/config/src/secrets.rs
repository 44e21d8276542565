//! Every credential in a fleet.

use baton_protocol::Secret;

use crate::{Connection, Fleet, MatrixLogin, ModelConfig, SlackDelivery};

impl Fleet {
    /// Each secret once, longest first, so that scrubbing one never leaves part of another showing.
    pub fn secrets(&self) -> Vec<Secret> {
        let listener = self.transcription.as_ref().map(|transcription| &transcription.model);
        let models: Vec<_> =
            self.models.values().chain(listener).flat_map(ModelConfig::credentials).collect();
        let search = self.search.iter().filter_map(|engine| engine.key.as_ref());
        let mailboxes = self.people.values().flat_map(|person| &person.mailbox);
        let connections = self.bots.values().flat_map(|bot| &bot.connections).chain(mailboxes);
        let connections = connections.flat_map(credentials).flatten();
        let webhooks = self.webhooks.values().map(|webhook| &webhook.secret);
        let mut secrets: Vec<_> = models.iter().chain(search).chain(connections).chain(webhooks).collect();
        secrets.extend(self.agents.values().flat_map(|agent| &agent.credentials));
        secrets.extend(self.mcp.values().flat_map(|server| &server.credentials));
        secrets
            .extend(self.computers.values().filter_map(|computer| computer.remote.as_ref()?.token.as_ref()));
        secrets.sort_by_key(|secret| (std::cmp::Reverse(secret.expose().len()), secret.expose()));
        secrets.dedup();
        secrets.into_iter().cloned().collect()
    }
}

fn credentials(connection: &Connection) -> Vec<Option<&Secret>> {
    match connection {
        Connection::Slack(slack) => {
            let (SlackDelivery::SocketMode { app_token: second }
            | SlackDelivery::EventsApi { signing_secret: second }) = &slack.delivery;
            vec![Some(&slack.bot_token), Some(second)]
        }
        Connection::Matrix(matrix) => {
            let (MatrixLogin::Password(login) | MatrixLogin::AccessToken(login)) = &matrix.login;
            vec![Some(login), matrix.recovery_key.as_ref()]
        }
        Connection::Discord(discord) => vec![Some(&discord.token)],
        Connection::Email(email) => vec![Some(&email.mailbox.password)],
        Connection::Mailbox(mailbox) => vec![Some(&mailbox.password)],
        Connection::X(x) => vec![
            Some(&x.access_token),
            x.refresh_token.as_ref(),
            x.client_secret.as_ref(),
            x.bearer_token.as_ref(),
        ],
    }
}
