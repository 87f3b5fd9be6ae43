//! EventBroadcastActor: subscribers, batching and callbacks.
