// The environment variables that change what etcd does.
import { OPTIONS } from './options/table.js';

const words = (text: string): string[] => text.split(/\s+/);

export const PROXY_VARIABLES: string[] = words('HTTP_PROXY HTTPS_PROXY NO_PROXY ALL_PROXY FTP_PROXY').flatMap(
  (name) => [name, name.toLowerCase()],
);

/** Where Go looks for the system's CAs. An image sets these for its own files. */
export const TRUST_VARIABLES: string[] = ['SSL_CERT_FILE', 'SSL_CERT_DIR'];

/** Quorate gives these to a member's first start, and takes them back without a restart. */
export const BOOTSTRAP_VARIABLES: string[] = [
  'ETCD_INITIAL_CLUSTER',
  'ETCD_INITIAL_CLUSTER_STATE',
  'ETCD_INITIAL_CLUSTER_TOKEN',
];

/** Read by Go's runtime, by gRPC and by etcd's own code. */
const LIBRARY_VARIABLES = words(`GOMAXPROCS GOGC GOMEMLIMIT GODEBUG GOTRACEBACK
  GRPC_GO_LOG_SEVERITY_LEVEL GRPC_GO_LOG_VERBOSITY_LEVEL GRPC_ENFORCE_ALPN_ENABLED ETCD_CLIENT_DEBUG ETCD_VERIFY`);

const TLS_FLAGS = words(
  'cert-file key-file client-cert-file client-key-file ca-file trusted-ca-file client-cert-auth auto-tls',
);

/** The flags that are no `options`. */
const OWNED_FLAGS = [
  ...words(`name data-dir config-file force-new-cluster version
    listen-peer-urls listen-client-urls initial-advertise-peer-urls advertise-client-urls
    discovery discovery-fallback discovery-proxy discovery-srv discovery-srv-name discovery-token discovery-endpoints
    proxy proxy-failure-wait proxy-refresh-interval proxy-dial-timeout proxy-write-timeout proxy-read-timeout`),
  ...TLS_FLAGS.flatMap((flag) => [flag, `peer-${flag}`]),
];

/** etcd takes every flag from a variable too, and refuses to start if it is given both. */
const FLAG_VARIABLES = [...OWNED_FLAGS, ...OPTIONS.keys()].map(
  (flag) => `ETCD_${flag.toUpperCase().replaceAll('-', '_')}`,
);

export const INFLUENTIAL_VARIABLES: string[] = [
  ...new Set([...PROXY_VARIABLES, ...TRUST_VARIABLES, ...LIBRARY_VARIABLES, ...FLAG_VARIABLES.sort()]),
];
