"""The practice that the front desk works for: its patients, schedule and pages."""
