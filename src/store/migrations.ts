/** The first format that was released. */
export const OLDEST_FORMAT = 2;

/**
 * The first step makes a store of {@link OLDEST_FORMAT}, and each other turns one format into the next. `user_version`
 * holds the format. A released step is never edited. SQLite parses the whole schema each time c2c starts, so the
 * meaning of each column is documented on its TypeScript type, and not in the SQL.
 */
export const MIGRATIONS: readonly string[] = [
  `CREATE TABLE brokers (
     id INTEGER PRIMARY KEY, root TEXT NOT NULL UNIQUE, kind TEXT NOT NULL, repoPath TEXT,
     paused INT NOT NULL DEFAULT 0, importStamp TEXT);
   CREATE TABLE peers (
     id INTEGER PRIMARY KEY, sessionId TEXT NOT NULL UNIQUE, nativeId TEXT, client TEXT, role TEXT, cwd TEXT,
     worktree TEXT, pid INT, pidStart REAL, pidSpace TEXT, failedChecks INT NOT NULL DEFAULT 0,
     lastActiveAt REAL NOT NULL, retiredAt REAL, listening INT NOT NULL DEFAULT 0, dndSince REAL, dndUntil REAL,
     wakeRoute TEXT, busy INT NOT NULL DEFAULT 0, turnId TEXT, personTurn INT NOT NULL DEFAULT 0,
     extensions INT NOT NULL DEFAULT 0, wakesSpent INT NOT NULL DEFAULT 0, wakePendingAt REAL,
     guardReported INT NOT NULL DEFAULT 0, clientState TEXT, wakeObstacle TEXT, task TEXT, turnStartedAt REAL);
   CREATE TABLE other_session_ids (sessionId TEXT PRIMARY KEY, peerId INT NOT NULL) WITHOUT ROWID;
   CREATE TABLE registrations (
     peerId INT NOT NULL, brokerId INT NOT NULL, alias TEXT NOT NULL COLLATE NOCASE, listed INT NOT NULL,
     registeredAt REAL NOT NULL, PRIMARY KEY (peerId, brokerId)) WITHOUT ROWID;
   CREATE INDEX registrations_by_alias ON registrations (alias);
   CREATE TABLE remembered_names (
     worktree TEXT, client TEXT, alias TEXT NOT NULL, PRIMARY KEY (worktree, client)) WITHOUT ROWID;
   CREATE TABLE settings (peerId INT, key TEXT, value TEXT NOT NULL, PRIMARY KEY (peerId, key)) WITHOUT ROWID;
   CREATE TABLE messages (
     id INTEGER PRIMARY KEY, messageId TEXT NOT NULL UNIQUE, ts REAL NOT NULL, senderId INT, fromAlias TEXT NOT NULL,
     kind TEXT NOT NULL, room TEXT, tag TEXT, topic TEXT, key TEXT, replyTo TEXT, hop INT NOT NULL,
     deferred INT NOT NULL, ephemeral INT NOT NULL, bytes INT NOT NULL, body BLOB, intent TEXT,
     conversationId TEXT, free INT NOT NULL DEFAULT 0);
   CREATE UNIQUE INDEX messages_by_key ON messages (senderId, key) WHERE key IS NOT NULL;
   CREATE TABLE copies (
     id INTEGER PRIMARY KEY, messageRow INT NOT NULL, peerId INT NOT NULL, brokerId INT NOT NULL,
     toAlias TEXT NOT NULL, reach TEXT NOT NULL, addressed INT NOT NULL, holder TEXT,
     attempts INT NOT NULL DEFAULT 0, previewed INT NOT NULL DEFAULT 0, handedAt REAL, seenAt REAL, answeredAt REAL);
   CREATE INDEX copies_by_peer ON copies (peerId, seenAt);
   CREATE INDEX copies_by_message ON copies (messageRow);
   CREATE TABLE rooms (
     id INTEGER PRIMARY KEY, brokerId INT NOT NULL, name TEXT NOT NULL, visibility TEXT NOT NULL, createdBy TEXT,
     UNIQUE (brokerId, name));
   CREATE TABLE room_people (
     roomId INT NOT NULL, standing TEXT NOT NULL, alias TEXT NOT NULL COLLATE NOCASE, since REAL NOT NULL,
     PRIMARY KEY (roomId, standing, alias)) WITHOUT ROWID;
   CREATE TABLE room_posts (roomId INT NOT NULL, ts REAL NOT NULL, fromAlias TEXT NOT NULL, body BLOB NOT NULL);
   CREATE INDEX room_posts_by_time ON room_posts (roomId, ts);
   CREATE TABLE asks (
     messageRow INTEGER PRIMARY KEY, askerId INT NOT NULL, holderId INT NOT NULL, expiresAt REAL NOT NULL,
     delegations INT NOT NULL DEFAULT 0, remindedAt REAL, absenceTold INT NOT NULL DEFAULT 0, outcome TEXT);
   CREATE INDEX open_asks ON asks (expiresAt, holderId, askerId) WHERE outcome IS NULL;
   CREATE TABLE waits (
     peerId INT, id TEXT, sender TEXT, replyTo TEXT, conversationId TEXT, armedAt REAL NOT NULL,
     PRIMARY KEY (peerId, id)) WITHOUT ROWID;
   CREATE TABLE schedules (
     id TEXT PRIMARY KEY, name TEXT, ownerId INT NOT NULL, targetId INT NOT NULL, kind TEXT NOT NULL,
     enabled INT NOT NULL, dueAt REAL NOT NULL, cron TEXT, timeZone TEXT, everySeconds REAL,
     onlyWhenIdle INT NOT NULL, lastMessageId TEXT, text BLOB NOT NULL);
   CREATE TABLE jobs (
     peerId INTEGER PRIMARY KEY, id TEXT NOT NULL, parentId INT NOT NULL, depth INT NOT NULL, client TEXT NOT NULL,
     summary TEXT NOT NULL, startedAt REAL NOT NULL, deadline REAL NOT NULL, checkAt REAL NOT NULL,
     isCancelled INT NOT NULL DEFAULT 0, state TEXT NOT NULL DEFAULT 'running', endedAt REAL, resultId TEXT);`,

  `CREATE TABLE machines (
     id INTEGER PRIMARY KEY, key TEXT NOT NULL, sealKey TEXT NOT NULL, name TEXT NOT NULL, hostId TEXT NOT NULL,
     ownKey TEXT NOT NULL, pairedAt REAL NOT NULL, revokedAt REAL, received INT NOT NULL, relayed INT NOT NULL,
     acked INT NOT NULL, heardAt REAL, roster TEXT, rosterAt REAL NOT NULL, grants TEXT NOT NULL, problem TEXT);
   CREATE TABLE outbox (
     machineId INT, seq INT, messageId TEXT, errand TEXT NOT NULL, PRIMARY KEY (machineId, seq)) WITHOUT ROWID;
   ALTER TABLE peers ADD machineId INT;`,

  // After `peers` has changed, Deno returns the first result of a prepared `peers.*` query with its columns shifted.
  // Renaming `registeredAt` makes that query fail instead in a running format 3 process, which then hands over to the
  // new program.
  `ALTER TABLE registrations RENAME registeredAt TO listedAt;
   CREATE TABLE turn_states (
     peerId INTEGER PRIMARY KEY, state TEXT NOT NULL, since REAL NOT NULL, blockedSince REAL, details TEXT NOT NULL,
     isDormant INT NOT NULL DEFAULT 0);
   CREATE INDEX recent_sessions ON turn_states (state, since) WHERE NOT isDormant;
   CREATE INDEX blocked_sessions ON turn_states (blockedSince) WHERE blockedSince IS NOT NULL;
   INSERT INTO turn_states SELECT id,
     CASE WHEN retiredAt NOTNULL THEN 'ended' WHEN busy THEN 'working' WHEN wakePendingAt NOTNULL THEN 'waking'
       ELSE 'idle' END,
     coalesce(retiredAt, iif(busy, turnStartedAt, wakePendingAt), lastActiveAt), NULL,
     json_patch('{}', json_object('id', nullif(iif(turnId GLOB 'owed:*', substr(turnId, 6), turnId), ''),
       'startedAt', turnStartedAt, 'extensions', extensions, 'isByPerson', json(iif(personTurn, 'true', 'null')),
       'isOwedMail', json(iif(turnId GLOB 'owed:*', 'true', 'null')),
       iif(wakeRoute = 'its plugin', 'obstacle', 'wakeError'), wakeObstacle)), 0
     FROM peers WHERE machineId IS NULL;
   ALTER TABLE peers ADD remoteSessionId TEXT;
   ALTER TABLE peers ADD stuckToldFor REAL;
   UPDATE peers SET remoteSessionId = clientState, clientState = NULL WHERE machineId NOTNULL;
   UPDATE peers SET clientState = json_object('quickWakes', clientState + 0) WHERE clientState GLOB '[0-9]*';
   UPDATE peers SET wakeRoute = CASE
     WHEN wakeRoute GLOB '*background hook' THEN 'hook' WHEN wakeRoute GLOB '*plugin' THEN 'plugin'
     WHEN wakeRoute GLOB '*pane' THEN 'pane' WHEN wakeRoute GLOB '*daemon' THEN 'daemon_queue'
     WHEN wakeRoute GLOB '*10 s' THEN 'polled_queue' WHEN wakeRoute GLOB '*app-server' THEN 'server_queue'
     WHEN wakeRoute GLOB '*own server' THEN 'server' WHEN wakeRoute GLOB '*socket' THEN 'leader'
     WHEN wakeRoute GLOB '*first prompt' THEN 'awaiting_prompt' WHEN wakeRoute = 'agentapi' THEN 'agentapi'
     WHEN wakeRoute GLOB 'agentapi*' THEN 'awaiting_token' ELSE 'command' END WHERE wakeRoute NOTNULL;
   ALTER TABLE peers DROP retiredAt;
   ALTER TABLE peers DROP busy;
   ALTER TABLE peers DROP turnId;
   ALTER TABLE peers DROP turnStartedAt;
   ALTER TABLE peers DROP personTurn;
   ALTER TABLE peers DROP extensions;
   ALTER TABLE peers DROP wakePendingAt;
   ALTER TABLE peers DROP wakeObstacle;
   ALTER TABLE copies RENAME holder TO leasedBy;
   ALTER TABLE copies RENAME seenAt TO endedAt;
   ALTER TABLE copies ADD ending TEXT;
   ALTER TABLE copies ADD addedAt REAL;
   UPDATE copies SET ending = 'seen' WHERE endedAt NOTNULL;
   UPDATE copies SET ending = 'returned', leasedBy = NULL, endedAt = (SELECT ts FROM messages WHERE id = messageRow)
     WHERE leasedBy = 'sender' AND ending IS NULL;
   ALTER TABLE asks RENAME holderId TO assigneeId;
   ALTER TABLE asks ADD stuckToldFor REAL;
   ALTER TABLE outbox RENAME errand TO item;

   ALTER TABLE peers ADD successorId INT;
   ALTER TABLE peers ADD remoteAgentId TEXT;
   ALTER TABLE peers ADD unreadToldThrough INT NOT NULL DEFAULT 0;
   ALTER TABLE brokers ADD mergedInto INT;
   ALTER TABLE messages ADD branch TEXT;
   ALTER TABLE messages ADD isFromScript INT NOT NULL DEFAULT 0;
   ALTER TABLE messages ADD staleAt REAL;
   ALTER TABLE messages ADD voidedAs TEXT;
   CREATE INDEX expiring_messages ON messages (staleAt) WHERE staleAt NOTNULL AND voidedAs IS NULL;
   ALTER TABLE waits ADD senderId INT;
   ALTER TABLE schedules ADD isSuspended INT NOT NULL DEFAULT 0;
   CREATE TABLE agent_ids (agentId TEXT NOT NULL UNIQUE, peerId INT NOT NULL);
   CREATE INDEX agent_ids_by_peer ON agent_ids (peerId);
   CREATE TABLE former_aliases (
     alias TEXT COLLATE NOCASE, brokerId INT, peerId INT NOT NULL, PRIMARY KEY (alias, brokerId)) WITHOUT ROWID;
   CREATE TABLE clones (
     path TEXT PRIMARY KEY, brokerId INT NOT NULL, fingerprint TEXT NOT NULL, project TEXT, head TEXT,
     seenAt REAL NOT NULL) WITHOUT ROWID;
   ALTER TABLE jobs ADD worktree TEXT;
   CREATE TABLE told_conflicts (
     brokerId INT, peerId INT, subject TEXT, path TEXT, hunks INT NOT NULL, digest TEXT NOT NULL,
     messageId TEXT NOT NULL, goneAt REAL, PRIMARY KEY (brokerId, peerId, subject, path)) WITHOUT ROWID;
   CREATE INDEX merged_brokers ON brokers (mergedInto) WHERE mergedInto NOTNULL;
   CREATE INDEX peers_by_pid ON peers (pid);
   CREATE INDEX jobs_by_parent ON jobs (parentId);
   CREATE INDEX running_jobs ON jobs (checkAt) WHERE state = 'running';
   CREATE TABLE claims (
     id INTEGER PRIMARY KEY, requestId INT NOT NULL, peerId INT NOT NULL, brokerId INT, kind TEXT NOT NULL,
     target TEXT NOT NULL, state TEXT NOT NULL, since REAL NOT NULL, forSeconds REAL, expiresAt REAL, checkAt REAL,
     isWaiterTold INT NOT NULL DEFAULT 0, isStallTold INT NOT NULL DEFAULT 0, isMoved INT NOT NULL DEFAULT 0);
   CREATE TABLE team_members (
     brokerId INT, alias TEXT COLLATE NOCASE, role TEXT COLLATE NOCASE, takesTodos INT NOT NULL,
     isAutoMerged INT NOT NULL, hasLeftovers INT NOT NULL DEFAULT 0, PRIMARY KEY (brokerId, alias)) WITHOUT ROWID;
   CREATE TABLE todos (
     messageRow INTEGER PRIMARY KEY, brokerId INT NOT NULL, askerId INT NOT NULL, audience TEXT, targetId INT,
     prerequisites TEXT NOT NULL, state TEXT NOT NULL, since REAL NOT NULL, assigneeId INT, branch TEXT, worktree TEXT,
     goneAt REAL, formerHolders TEXT NOT NULL DEFAULT '[]', returns INT NOT NULL DEFAULT 0,
     failedMerges INT NOT NULL DEFAULT 0, obstacle TEXT, isDelayTold INT NOT NULL DEFAULT 0, result BLOB, work TEXT,
     pack BLOB);
   CREATE INDEX todos_by_state ON todos (state, brokerId);
   ALTER TABLE rooms ADD sharedId TEXT;
   ALTER TABLE rooms ADD machineId INT;
   ALTER TABLE room_people ADD peerId INT;
   CREATE TABLE room_requests (
     id TEXT PRIMARY KEY, machineId INT NOT NULL, peerId INT NOT NULL, brokerId INT NOT NULL, room TEXT NOT NULL,
     action TEXT NOT NULL, awaitedUntil REAL NOT NULL, answer TEXT) WITHOUT ROWID;
   CREATE INDEX messages_by_thread ON messages (coalesce(conversationId, replyTo)) WHERE replyTo NOTNULL;
   UPDATE brokers SET paused = 0 WHERE kind = 'person';
   CREATE INDEX enabled_schedules ON schedules (dueAt) WHERE enabled;
   DROP INDEX messages_by_key;
   CREATE UNIQUE INDEX messages_by_sender ON messages (senderId, key);
   UPDATE waits SET senderId = (
     SELECT iif(count(DISTINCT peerId) = 1, peerId, NULL) FROM registrations
     WHERE alias = sender AND listed AND alias NOT GLOB '*@*'
       AND (brokerId IN (SELECT brokerId FROM registrations WHERE peerId = waits.peerId AND listed) OR alias = 'human'));
   UPDATE peers SET successorId = (
     SELECT holder.peerId FROM registrations AS former JOIN registrations AS holder USING (brokerId, alias)
     WHERE former.peerId = peers.id AND holder.listed)
     WHERE id NOT IN (SELECT peerId FROM registrations WHERE listed UNION SELECT peerId FROM jobs);
   UPDATE peers SET unreadToldThrough = (SELECT coalesce(max(id), 0) FROM copies)
     WHERE failedChecks > 0 OR id IN (SELECT peerId FROM turn_states WHERE state = 'ended');
   UPDATE copies SET peerId = successorId, leasedBy = NULL, previewed = 0
     FROM peers WHERE peers.id = peerId AND successorId NOTNULL;
   UPDATE OR IGNORE messages SET senderId = successorId FROM peers WHERE peers.id = senderId AND successorId NOTNULL;
   UPDATE messages SET senderId = successorId, key = NULL FROM peers WHERE peers.id = senderId AND successorId NOTNULL;`,
];

/** The format that this c2c writes. */
export const FORMAT: number = OLDEST_FORMAT + MIGRATIONS.length - 1;
