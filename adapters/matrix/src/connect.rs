//! From settings to a signed-in adapter that knows its rooms.

use std::sync::{Arc, Weak};

use async_trait::async_trait;
use baton_protocol::{Adapter, AdapterError, Connector, Finding, Host, HostError};
use futures::future::BoxFuture;
use matrix_sdk::authentication::matrix::MatrixSession;
use matrix_sdk::config::{RequestConfig, StoreConfig};
use matrix_sdk::cross_process_lock::CrossProcessLockConfig;
use matrix_sdk::encryption::{BackupDownloadStrategy, EncryptionSettings};
use matrix_sdk::{Client, SessionMeta, SessionTokens};
use tokio::sync::Mutex;

use crate::adapter::Matrix;
use crate::api::{self, Api};
use crate::errors::from_sdk;
use crate::keys::{self, KeyStore, Vault};
use crate::listen::Feed;
use crate::session::Session;
use crate::{Settings, diagnose};

pub struct MatrixConnector {
    settings: Settings,
    /// The lease keeps other processes from the keys, but not this one's previous adapter.
    latest: Mutex<Weak<Vault>>,
}

#[async_trait]
impl Connector for MatrixConnector {
    async fn connect(&self, host: Arc<dyn Host>) -> Result<Arc<dyn Adapter>, AdapterError> {
        let vault = Arc::new(Vault::new(host.clone()));
        let previous = std::mem::replace(&mut *self.latest.lock().await, Arc::downgrade(&vault));
        if let Some(previous) = previous.upgrade() {
            previous.close(HostError::Store("the Matrix connection was opened again".into()));
        }
        let opened = self.open(host, vault.clone()).await;
        vault.check()?;
        Ok(Arc::new(opened?))
    }

    async fn diagnose(&self, host: Arc<dyn Host>) -> Vec<Finding> {
        diagnose::diagnose(&self.settings, &*host).await
    }
}

impl MatrixConnector {
    pub fn new(settings: Settings) -> Self {
        Self { settings, latest: Mutex::default() }
    }

    fn open(&self, host: Arc<dyn Host>, vault: Arc<Vault>) -> BoxFuture<'_, Result<Matrix, AdapterError>> {
        Box::pin(async move {
            let api = Api::new(&self.settings.url)?;
            let session = Session::open(&self.settings, &api, &*host).await?;
            let published = session.published(&api).await?;
            published.check_ours(&session, &*host).await?;

            let client = self.client(&api, &session, vault.clone()).await?;
            let feed = Feed::open(&client, &*host).await?;
            keys::secure(&client, &self.settings, &published, &*host).await?;
            Ok(Matrix {
                api: api.with_token(&session.token),
                user: session.user,
                can_sign_in_again: self.settings.password().is_some(),
                client: Box::new(Arc::new(client)),
                host,
                vault,
                feed: Mutex::new(feed),
                working: Mutex::default(),
                opening_direct: Mutex::default(),
            })
        })
    }

    async fn client(&self, api: &Api, session: &Session, vault: Arc<Vault>) -> Result<Client, AdapterError> {
        let stores =
            StoreConfig::new(CrossProcessLockConfig::SingleProcess).crypto_store(KeyStore::new(vault));
        let client = Client::builder()
            .homeserver_url(&self.settings.url)
            .http_client(api.http.clone())
            // Baton owns the retries.
            .request_config(RequestConfig::new().disable_retry().timeout(api::TIMEOUT))
            .cross_process_store_config(CrossProcessLockConfig::SingleProcess)
            .store_config(stores)
            .with_encryption_settings(EncryptionSettings {
                backup_download_strategy: BackupDownloadStrategy::AfterDecryptionFailure,
                ..EncryptionSettings::default()
            })
            .build()
            .await
            .map_err(|error| AdapterError::Transient(error.to_string()))?;
        let session = MatrixSession {
            meta: SessionMeta { user_id: session.user.clone(), device_id: session.device.clone() },
            tokens: SessionTokens { access_token: session.token.clone(), refresh_token: None },
        };
        client.restore_session(session).await.map_err(from_sdk)?;
        client.encryption().wait_for_e2ee_initialization_tasks().await;
        Ok(client)
    }
}
