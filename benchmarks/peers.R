# The R models that the accuracy benchmark measures survkern against.
#
#   Rscript peers.R FOLDER PEER...
#
# FOLDER holds the cohort, the splits and the times, as benchmarks/peers.py writes them.
# Each peer takes the training rows, the test rows and the times. It returns a matrix with a row
# per test patient: a risk, then the probability of the event by each time.

suppressPackageStartupMessages(library(survival))

covariates <- function(rows) setdiff(names(rows), c("time", "cause"))

# Dummy-coded numbers. model.matrix is kept from the genes, on which it takes minutes.
coded <- function(rows) {
  x <- rows[covariates(rows)]
  factors <- vapply(x, is.factor, NA)
  dummies <- if (any(factors)) model.matrix(~., x[factors])[, -1, drop = FALSE]
  cbind(dummies, as.matrix(x[!factors]))
}

# The risk, and 1 - exp(-H0(t) exp(risk)) with Breslow's H0, as mgcv and glmnet both have it.
with_breslow <- function(train, fitted, risk, times) {
  at <- train$time[train$cause == 1]
  steps <- vapply(at, function(t) 1 / sum(exp(fitted[train$time >= t])), 0)
  baseline <- vapply(times, function(t) sum(steps[at <= t]), 0)
  cbind(risk, 1 - exp(-outer(exp(c(risk)), baseline)))
}

# A shrinkage spline per continuous variable, and a random effect per factor of over two levels.
# Many terms are penalised together, or the fit takes minutes and overfits: over ten splines share
# one smoothness, and a ridge takes over ten other terms, and splines that the rows cannot support.
gam <- function(train, test, times, most_unpenalised = 10) {
  names <- covariates(train)
  distinct <- vapply(train[names], function(x) length(unique(x)), 0)
  factors <- vapply(train[names], is.factor, NA)
  curved <- names[!factors & distinct >= 10]
  ridged <- c(
    if (length(names) - length(curved) > most_unpenalised) setdiff(names, curved),
    if (4 * length(curved) > nrow(train) / 2) curved
  )
  grouped <- setdiff(names[factors & distinct > 2], ridged)
  data <- rbind(train, test)
  for (name in names[!factors]) {
    data[[name]] <- (data[[name]] - mean(train[[name]])) / sd(train[[name]])
  }
  shared <- if (length(curved) > 10) ", id = 1" else ""
  terms <- c(
    setdiff(names, c(curved, grouped, ridged)),
    sprintf("s(%s, bs = 're')", grouped),
    sprintf("s(%s, bs = 'cs', k = 5%s)", setdiff(curved, ridged), shared)
  )
  ridge <- NULL
  if (length(ridged)) {
    data$lines <- coded(data[ridged])
    terms <- c(terms, "lines")
    ridge <- list(lines = list(diag(ncol(data$lines))))
  }
  fit <- mgcv::gam(
    reformulate(terms, "time"), mgcv::cox.ph(), data[seq_len(nrow(train)), ],
    weights = cause, paraPen = ridge, drop.unused.levels = FALSE
  )
  risk <- predict(fit, data)
  with_breslow(train, head(risk, nrow(train)), tail(risk, nrow(test)), times)
}

# The penalty with the best cross-validated deviance. Beside genes, clinical terms are unpenalised.
glmnet <- function(alpha) {
  function(train, test, times) {
    # Far from zero, as a calendar year is, a column loses its effect in glmnet's Cox model.
    x <- scale(coded(train), scale = FALSE)
    new <- scale(coded(test), attr(x, "scaled:center"), FALSE)
    is_gene <- startsWith(colnames(x), "gene")
    fit <- glmnet::cv.glmnet(
      x, Surv(train$time + 1, train$cause), # It refuses a time of zero, and uses only the order.
      family = "cox", alpha = alpha, nfolds = 5, nlambda = 50, cox.ties = "efron",
      penalty.factor = as.numeric(is_gene | !any(is_gene)),
      # On 15,000 genes the usual limits give the same path, and can take many minutes.
      control = if (ncol(x) > 10000) list(thresh = 1e-5, maxit = 1500) else list(),
      # A lasso's path ends early on genes: past there it nearly interpolates, and takes minutes.
      lambda.min.ratio = if (!any(is_gene)) 1e-4 else if (alpha == 1) 0.1 else 0.01
    )
    if (any(is_gene) && fit$lambda.min == min(fit$lambda)) message("glmnet's path is too short.")
    risk <- function(x) predict(fit, x, s = "lambda.min")
    with_breslow(train, risk(x), risk(new), times)
  }
}

# The node size and the variables per split are chosen by the out-of-bag C-index.
forest <- function(train, test, times) {
  x <- train[covariates(train)]
  grow <- function(trees, size, mtry) {
    ranger::ranger(
      x = x, y = Surv(train$time, train$cause), num.trees = trees, min.node.size = size,
      min.bucket = size / 2, mtry = mtry, respect.unordered.factors = "order",
      time.interest = times, splitrule = "extratrees", num.random.splits = 3, num.threads = 1
    )
  }
  grid <- expand.grid(size = c(10, 30, 60), mtry = unique(ceiling(c(sqrt(ncol(x)) / 2, ncol(x) / 2))))
  errors <- mapply(function(...) grow(75, ...)$prediction.error, grid$size, grid$mtry)
  best <- grid[which.min(errors), ]
  predicted <- predict(grow(300, best$size, best$mtry), test[covariates(test)], num.threads = 1)
  cbind(rowSums(predicted$chf), 1 - predicted$survival)
}

# Patients are ranked by their incidence at the middle time.
competing <- function(fit, ...) {
  function(train, test, times) {
    Hist <- prodlim::Hist
    formula <- reformulate(covariates(train), quote(Hist(time, cause)))
    incidence <- riskRegression::predictRisk(fit(formula, train), test, times, cause = 1, ...)
    incidence <- pmin(incidence, 1)
    cbind(incidence[, ceiling(length(times) / 2)], incidence)
  }
}

PEERS <- list(
  # Where a level with no events stops the fit, the ridge takes every term that is no spline.
  gam = function(...) tryCatch(gam(...), error = function(e) gam(..., most_unpenalised = 0)),
  glmnet_ridge = glmnet(0),
  glmnet_lasso = glmnet(1),
  forest = forest,
  # With the product limit, the incidence of a patient at very high risk runs far past 1.
  csc = competing(
    function(formula, train) riskRegression::CSC(formula, train), product.limit = FALSE
  ),
  fine_gray = competing(function(formula, train) riskRegression::FGR(formula, train, cause = 1))
)

arguments <- commandArgs(trailingOnly = TRUE)
setwd(arguments[1])
columns <- readLines("columns.txt")
values <- readBin("cohort.bin", "double", file.size("cohort.bin") / 8)
cohort <- as.data.frame(matrix(values, ncol = length(columns), dimnames = list(NULL, columns)))
factors <- startsWith(columns, "factor")
cohort[factors] <- lapply(cohort[factors], factor)
times <- scan("times.txt", quiet = TRUE)
roles <- read.table("roles.txt") # A column per split: 1 to train, 2 to test, 0 for neither.

for (peer in arguments[-1]) {
  for (split in seq_along(roles)) {
    set.seed(split)
    train <- cohort[roles[[split]] == 1, ]
    varies <- vapply(train, function(x) any(x != x[1]), NA) | !columns %in% covariates(train)
    test <- cohort[roles[[split]] == 2, varies]
    seconds <- system.time(predicted <- PEERS[[peer]](train[varies], test, times), gcFirst = FALSE)
    # Processor time, so that a busy machine does not count against a peer.
    writeBin(c(sum(seconds[1:2]), t(predicted)), sprintf("%s-%d.bin", peer, split - 1))
  }
}
