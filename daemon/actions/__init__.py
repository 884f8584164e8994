"""Follow-up work that must happen exactly once: notices, refills, notes and chart entries."""
