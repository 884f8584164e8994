"""The other end of a call that the agent places. It scores the agent, so shares none of it."""
