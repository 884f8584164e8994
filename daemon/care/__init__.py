"""Check-in and reminder calls to patients: enrolment, scheduling, results and billing."""
