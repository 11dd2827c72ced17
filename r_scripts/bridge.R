# The functions that survkern calls. They take unnamed numbers, so nothing that
# a user wrote reaches R's parser. survkern/r/ is the other side.

# An AFT family's name in survreg, and the distribution of its log time.
aft_families <- c(weibull = "extreme", lognormal = "gaussian", loglogistic = "logistic")
cox_control <- survival::coxph.control()
aft_control <- survival::survreg.control()
strata <- survival::strata # For the formulas below.

fit_cox <- function(x, part) {
  if (length(part$group) && ncol(x)) { # Only coxph itself gives robust errors.
    formula <- if (length(part$stratum)) part$y ~ x + strata(part$stratum) else part$y ~ x
    return(survival::coxph(formula, weights = part$weight, cluster = part$group, ties = "efron"))
  }
  fitter <- if (ncol(part$y) == 3) survival::agreg.fit else survival::coxph.fit
  fitter(
    x, unclass(part$y), strata = part$stratum, offset = NULL, init = NULL, control = cox_control,
    weights = part$weight, method = "efron", rownames = NULL, resid = FALSE, nocenter = c(-1, 0, 1)
  )
}

fit_aft <- function(x, part, family) {
  if (length(part$group) && ncol(x)) {
    y <- survival::Surv(part$time, part$event)
    fit <- survival::survreg(y ~ x, dist = family, cluster = part$group)
    fit$coefficients <- c(fit$coefficients, log(fit$scale))
    return(fit)
  }
  fit <- survival::survreg.fit(
    cbind(1, x), part$log_y, weights = NULL, offset = NULL, init = NULL,
    controlvals = aft_control, dist = survival::survreg.distributions[[aft_families[family]]]
  )
  fit$loglik <- fit$loglik - part$log_event_times
  fit
}

# Fits one model to the rows in `part`, on the columns that vary among them.
# Returns the log-likelihood, the coefficients and their covariance matrix. The
# last two coefficients are the intercept and the log scale, or 0 for Cox.
fit_one <- function(part, columns, family) {
  size <- length(columns) + 2
  used <- which(part$varies[columns])
  x <- part$x[, columns[used], drop = FALSE]
  fit <- if (family == "cox") fit_cox(x, part) else fit_aft(x, part, family)
  places <- if (family == "cox") used else c(size - 1, used, size)
  coefficients <- numeric(size)
  covariance <- matrix(0, size, size)
  if (length(places)) {
    coefficients[places] <- fit$coefficients
    covariance[places, places] <- fit$var
  }
  c(fit$loglik[length(fit$loglik)], coefficients, covariance)
}

# The rows of one fold, in the forms that the fitters take. What was not given is NULL.
take_rows <- function(x, outcome, rows) {
  part <- list2env(lapply(outcome, function(values) if (length(values)) values[rows]))
  if (!identical(rows, seq_len(nrow(x)))) x <- x[rows, , drop = FALSE]
  part$x <- x
  part$varies <- vapply(seq_len(ncol(x)), function(j) any(x[, j] != x[1, j]), TRUE)
  delayedAssign("y", assign.env = part, survival::aeqSurv(
    if (is.null(part$entry)) survival::Surv(part$time, part$event)
    else survival::Surv(part$entry, part$time, part$event)
  ))
  delayedAssign("log_y", cbind(log(part$time), part$event), assign.env = part)
  delayedAssign("log_event_times", sum(log(part$time[part$event == 1])), assign.env = part)
  part
}

# Fits every family to every set of columns in every set of rows, the family
# varying fastest. Returns all the numbers, and each fit's warnings and error.
fit_many <- function(x, outcome, row_sets, column_sets, families) {
  names(outcome) <- c("time", "event", "entry", "stratum", "weight", "group")
  dim(x) <- c(length(outcome$time), length(x) / length(outcome$time))
  count <- length(row_sets) * length(column_sets) * length(families)
  numbers <- vector("list", count)
  warnings <- errors <- character(count)
  k <- 0
  note <- function(condition) {
    warnings[k] <<- paste(warnings[k], conditionMessage(condition))
    invokeRestart("muffleWarning")
  }
  withCallingHandlers(warning = note, for (rows in row_sets) {
    part <- take_rows(x, outcome, rows)
    for (columns in column_sets) {
      for (family in families) {
        k <- k + 1
        numbers[[k]] <- tryCatch(fit_one(part, columns, family), error = function(condition) {
          errors[k] <<- conditionMessage(condition)
          size <- length(columns) + 2
          rep(NaN, 1 + size + size^2)
        })
      }
    }
  })
  list(as.double(unlist(numbers)), warnings, errors)
}

# A data set that ships with an R package: its names, then each column's values
# and levels. Text comes as a factor, and every value as a double.
read_dataset <- function(package, name) {
  frame <- getExportedValue(package, name)
  columns <- lapply(frame, function(column) {
    if (is.character(column)) column <- factor(column)
    list(as.double(column), as.character(levels(column)))
  })
  list(names(frame), unname(columns))
}

versions <- function() {
  c(as.character(getRversion()), as.character(utils::packageVersion("survival")))
}

# Calls one of the functions above, and returns an error instead of printing it.
guarded <- function(name, ...) {
  tryCatch(
    list("", get(name)(...)),
    error = function(condition) list(conditionMessage(condition), NULL)
  )
}
