"""The clinic's electronic health record, reached by FHIR or through its screen."""
