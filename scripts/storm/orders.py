"""The signals by which the storm tells an agent what is to befall it."""

import signal

# It dies as it next holds planned mail, before its model is shown that or just after.
CRASH_BEFORE, CRASH_AFTER = signal.SIGUSR1, signal.SIGUSR2
# Its next requests to the model fail, and their text stays in the conversation or is dropped.
FAIL_KEEPING, FAIL_DROPPING = signal.SIGALRM, signal.SIGVTALRM
FAILURES_IN_A_ROW = 2
# It dies between a send and its record of that. A kill from outside could land between a poll and its record.
QUIT = signal.SIGHUP
