name: refund-report-evals
skill: refund-report
tasks: auto
