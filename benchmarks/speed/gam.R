# Times mgcv's Cox model with a cubic spline per number column, at its default basis size.
# Prints the median time in seconds, the partial log-likelihood and the degrees of freedom.
d <- read.csv(commandArgs(trailingOnly = TRUE), stringsAsFactors = TRUE)
names <- setdiff(names(d), c("time", "event"))
curved <- vapply(d[names], function(x) is.numeric(x) && length(unique(x)) >= 10, NA)
formula <- reformulate(ifelse(curved, sprintf("s(%s, bs = 'cr')", names), names), "time")
invisible(loadNamespace("mgcv"))
seconds <- c()
while (sum(seconds) < 3) {
  took <- system.time(fit <- mgcv::gam(formula, mgcv::cox.ph(), d, weights = event))
  seconds <- c(seconds, took[["elapsed"]])
}
risk <- predict(fit)
likelihood <- survival::coxph(survival::Surv(time, event) ~ offset(risk), d)$loglik
cat(median(seconds), likelihood, sum(fit$edf))
