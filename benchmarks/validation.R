# riskRegression's AUC and Brier score at time 4, for the predictions in columns p and, if any, q.
#
#   Rscript validation.R FILE

suppressMessages({
  library(riskRegression)
  library(prodlim)
  library(survival)
})
data.table::setDTthreads(1)
d <- read.csv(commandArgs(TRUE)[1])
score <- function(d) {
  Score(as.list(d[names(d) %in% c("p", "q")]), Hist(time, status) ~ 1, d,
    times = 4, cause = 1, summary = "ipa"
  )
}
invisible(score(head(d, 300))) # So that loading code is not timed.
seconds <- sum(system.time(s <- score(d))[c("user.self", "sys.self")])
write.csv(data.frame(
  estimate = c(
    s$AUC$score$AUC[1], s$Brier$score$Brier[2], s$Brier$score$IPA[2],
    s$AUC$contrasts$delta.AUC[1], s$Brier$contrasts$delta.Brier[3]
  ),
  se = c(s$AUC$score$se[1], s$Brier$score$se[2], NA, s$AUC$contrasts$se[1], s$Brier$contrasts$se[3]),
  seconds
), row.names = FALSE)
