"""A job's steps: plan, measure, decide, recaption, export, report. Each can run twice without harm."""
