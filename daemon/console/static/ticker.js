// A hidden page's own timers may run only once a minute. A worker's are not slowed.
setInterval(() => postMessage(null), 500);
