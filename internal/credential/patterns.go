package credential

// patterns are the well-known paths of credentials. Each matches the end of a path, in any letter
// case. "*" is any text within a name, and "**" any number of names.
var patterns = []string{
	// Variables.
	".env", ".env.*", ".env-*", ".env_*", "*.env", ".envrc", ".envrc.*", ".flaskenv", ".dev.vars",
	// Keys.
	".ssh/**/*", ".gnupg/**/*", "id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "ssh_host_*_key",
	"*.pem", "*.key", "*.p8", "*.p12", "*.pfx", "*.ppk", "*.jks", "*.keystore", "*.keytab", "sops/age/keys.txt",
	// Git. A remote's URL may hold a password.
	".git/config", ".git/**/config.worktree", ".git/modules/**/config", ".git-credentials", ".config/git/credentials",
	".config/gh/hosts.yml", ".config/glab-cli/config.yml", ".config/hub",
	// Clouds and clusters.
	".aws/credentials", ".aws/config", ".aws/sso/cache/*", ".aws/cli/cache/*", ".aws/login/cache/*", ".s3cfg", ".boto", "rclone.conf",
	".azure/*token*", ".azure/service_principal_entries.*", "gcloud/credentials.db", "gcloud/access_tokens.db",
	"gcloud/legacy_credentials/**/*", "application_default_credentials.json", "service-account*.json", "service_account*.json",
	"client_secret*.json", "credentials.json", ".kube/config", "kubeconfig", "*.kubeconfig", ".docker/config.json", ".dockercfg",
	"containers/auth.json", ".vault-token", ".terraformrc", "credentials.tfrc.json", "*.tfstate", "*.tfstate.backup", ".databrickscfg",
	// Package registries.
	".npmrc", ".yarnrc.yml", ".pypirc", "pypoetry/auth.toml", ".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials",
	".m2/settings.xml", ".m2/settings-security.xml", ".gradle/gradle.properties", "composer/auth.json", ".composer/auth.json",
	// Logins, and the histories in which they get typed.
	".netrc", "_netrc", ".authinfo", ".pgpass", "pgpass.conf", ".my.cnf", ".mylogin.cnf", ".htpasswd", ".streamlit/secrets.toml",
	"etc/shadow", "etc/shadow-", "etc/gshadow", "etc/gshadow-", "run/secrets/**/*",
	".bash_history", ".zsh_history", "fish_history", ".psql_history", ".mysql_history",
	// Password stores and browsers.
	"*.kdbx", "*.keychain", "*.keychain-db", "keyrings/*.keyring", "login data", "default/cookies", "network/cookies",
	"logins.json", "key4.db", "cookies.sqlite",
	// Agents and their clients. Cordon's own token is the first.
	"cordon/http-token", "cordon/state/http-token", "cordon/approvals/*", "cordon/state/approvals/*", "cordon/config.toml", ".claude.json",
	".credentials.json", "claude_desktop_config.json", ".mcp.json",
	".cursor/mcp.json", ".vscode/mcp.json", ".codex/auth.json", ".gemini/oauth_creds.json", "huggingface/token",
	"huggingface/stored_tokens", ".kaggle/kaggle.json",
}

// harmless are the templates and the public halves among the paths that patterns match.
var harmless = []string{
	".env*example", ".env*sample", ".env*template", ".env*tmpl", ".env*dist",
	"example.env", "sample.env", "template.env", "*.example.env", "*.sample.env", "*.template.env",
	".ssh/**/*.pub", "id_rsa*.pub", "id_dsa*.pub", "id_ecdsa*.pub", "id_ed25519*.pub",
	"cacert.pem", "roots.pem", "cert.pem", "chain.pem", "fullchain.pem", "public.pem", "*.pub.pem",
}
