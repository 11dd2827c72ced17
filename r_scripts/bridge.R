# The functions that survkern calls. They take unnamed numbers, so nothing that
# a user wrote reaches R's parser. survkern/r/ is the other side.

families <- list(
  NULL, # Cox
  survival::survreg.distributions$extreme, # Weibull, on log time
  survival::survreg.distributions$gaussian, # log-normal
  survival::survreg.distributions$logistic # log-logistic
)
cox_control <- survival::coxph.control()
aft_control <- survival::survreg.control()

# Fits one model to the rows in `part`, on the columns that vary among them.
# Returns the log-likelihood, the coefficients and their covariance matrix. The
# last two coefficients are the intercept and the log scale, or 0 for Cox.
fit_one <- function(part, columns, family) {
  size <- length(columns) + 2
  used <- which(part$varies[columns])
  x <- part$x[, columns[used], drop = FALSE]
  if (is.null(family)) {
    fit <- survival::coxph.fit(
      x, part$y, strata = NULL, offset = NULL, init = NULL, control = cox_control,
      weights = NULL, method = "efron", rownames = NULL, resid = FALSE
    )
    places <- used
  } else {
    fit <- survival::survreg.fit(
      cbind(1, x), part$log_y, weights = NULL, offset = NULL, init = NULL,
      controlvals = aft_control, dist = family
    )
    fit$loglik <- fit$loglik - part$log_event_times
    places <- c(size - 1, used, size)
  }
  coefficients <- numeric(size)
  covariance <- matrix(0, size, size)
  if (length(places)) {
    coefficients[places] <- fit$coefficients
    covariance[places, places] <- fit$var
  }
  c(fit$loglik[length(fit$loglik)], coefficients, covariance)
}

# The rows of one fold, in the forms that the two fitters take.
take_rows <- function(x, time, event, rows) {
  part <- new.env()
  if (!identical(rows, seq_len(nrow(x)))) x <- x[rows, , drop = FALSE]
  time <- time[rows]
  event <- event[rows]
  part$x <- x
  part$varies <- vapply(seq_len(ncol(x)), function(j) any(x[, j] != x[1, j]), TRUE)
  delayedAssign("y", unclass(survival::aeqSurv(survival::Surv(time, event))), assign.env = part)
  delayedAssign("log_y", cbind(log(time), event), assign.env = part)
  delayedAssign("log_event_times", sum(log(time[event == 1])), assign.env = part)
  part
}

# Fits every family to every set of columns in every set of rows, the family
# varying fastest. Returns all the numbers, and each fit's warnings and error.
fit_many <- function(x, time, event, row_sets, column_sets, family_numbers) {
  dim(x) <- c(length(time), length(x) / length(time))
  count <- length(row_sets) * length(column_sets) * length(family_numbers)
  numbers <- vector("list", count)
  warnings <- errors <- character(count)
  k <- 0
  note <- function(condition) {
    warnings[k] <<- paste(warnings[k], conditionMessage(condition))
    invokeRestart("muffleWarning")
  }
  withCallingHandlers(warning = note, for (rows in row_sets) {
    part <- take_rows(x, time, event, rows)
    for (columns in column_sets) {
      for (family in families[family_numbers]) {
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
