// How programs say that the kernel has refused them something: the C library's words, and what runtimes make of them.

export const READ_ONLY = /read-only file ?system(?!\?)|\bEROFS\b|ReadOnlyFileSystemException/i;
/** Databases, SSH and cloud APIs use these words too, for their own users. */
export const DENIED = /permission denied(?! (for|to|on) | \(publickey)|\bEACCES\b|nio\.file\.AccessDeniedException/i;
export const NOT_PERMITTED = /operation not permitted|\bEPERM\b/i;
export const MENTIONS_BINDING = /\b(bind|binding|listen|listening|make_sock)\b|BindException|SocketException/i;
export const SOCKET_FILE = /unix|\.sock/i;
export const NO_ESCALATION = /no new privileges|effective uid is not 0|must be (setu|su)id/i;
