# Recomputes a saved survkern run with R alone, from plain formulas.
#
#   Rscript r_scripts/crosscheck.R DIR
#
# Prints the largest difference in the coefficients, the kernel weights, the
# Gram matrices and the C-indices, and fails when one is too large.

library(survival)

tolerance <- c(coefficients = 1e-6, weights = 1e-6, gram = 1e-6, c_index = 1e-10)
unstable_error <- 50 # See "Separation" in docs/method.md.

folder <- commandArgs(trailingOnly = TRUE)
if (length(folder) != 1) stop("Usage: Rscript crosscheck.R DIR", call. = FALSE)
if (!file.exists(file.path(folder, "crosscheck", "fits.csv"))) {
  stop(folder, " has no finished run with its patients' rows. ",
       "For survkern compare, add --crosscheck.", call. = FALSE)
}

read <- function(...) {
  read.csv(file.path(folder, ...), colClasses = "character", na.strings = character(),
           check.names = FALSE, encoding = "UTF-8")
}
numbers <- function(text) scan(text = substr(text, 2, nchar(text) - 1), quiet = TRUE)
split_key <- function(table) paste(table$dataset, table$scenario, table[["repeat"]])
fit_key <- function(table) paste(split_key(table), table$model)
by_fit <- function(file, column) {
  if (!file.exists(file.path(folder, file))) return(new.env())
  table <- read(file)
  list2env(split(as.numeric(table[[column]]), fit_key(table)))
}

# The split's covariates, with gaps filled from its training rows.
prepare <- function(cohort, variables, columns, train) {
  filled <- lapply(columns, function(k) {
    x <- cohort[[paste0("v", k)]]
    known <- sort(x[train])
    if (!length(known)) return(numeric(length(x)))
    x[is.na(x)] <- switch(variables$kind[k],
      continuous = median(known),
      ordinal = known[ceiling(length(known) / 2)],
      nominal = {
        order <- numbers(variables$fill_order[k])
        order[which.max(table(factor(known, order)))]
      }
    )
    if (variables$kind[k] == "nominal") factor(x) else x
  })
  data.frame(setNames(filled, paste0("v", columns)))
}

# Per variable: its coefficients (NA where constant or collinear) and their covariance.
regress <- function(x, time, event, family) {
  varies <- vapply(x, function(column) length(unique(column)) > 1, TRUE)
  if (family != "cox") time[time == 0] <- min(time[time > 0]) / 2
  data <- cbind(x[varies], time, event)
  fit <- suppressWarnings(
    if (family == "cox") coxph(Surv(time, event) ~ ., data)
    else survreg(Surv(time, event) ~ ., data, dist = family)
  )
  scale <- if (family == "cox") 1 else fit$scale
  lapply(names(x), function(name) {
    terms <- if (is.factor(x[[name]])) paste0(name, levels(x[[name]]))[-1] else name
    if (!varies[name]) return(list(coef = rep(NA, length(terms)), variance = matrix(0)))
    sizes <- vapply(x[varies], function(column) max(nlevels(column) - 1, 1), 0)
    at <- (family != "cox") + which(rep(names(sizes), sizes) == name)
    list(coef = unname(coef(fit)[at]), variance = fit$var[at, at, drop = FALSE] / scale^2)
  })
}

ensemble_sizes <- function(effects, x, event, per, cap) {
  nominal <- vapply(x, is.factor, TRUE)
  range <- vapply(x, function(column) if (is.factor(column)) 1 else diff(range(column)), 0)
  size <- vapply(effects, function(effect) diff(range(0, effect$coef, na.rm = TRUE)), 0)
  if (per == "range") size <- size * range
  widest_error <- vapply(effects, function(effect) {
    v <- rbind(0, cbind(0, effect$variance))
    sqrt(max(abs(outer(diag(v), diag(v), "+") - 2 * v)))
  }, 0)
  no_events <- vapply(x, function(z) is.factor(z) && any(tapply(event, z, sum) == 0), TRUE)
  unstable <- no_events | widest_error * range > unstable_error
  if (cap && any(unstable)) {
    largest <- max(0, size[!unstable])
    size[unstable] <- if (largest > 0) ifelse(nominal, largest, pmin(size, largest))[unstable] else 1
  }
  size
}

# One variable's kernel between test values a and training values b.
one_kernel <- function(kernel, training, a, b, count) {
  if (is.factor(training)) {
    same <- outer(as.character(a), as.character(b), "==")
    return(if (kernel == "linear") count * same / (1 - sum(prop.table(table(training))^2)) else same)
  }
  if (kernel == "linear") {
    centre <- mean(training)
    return(count * outer(a - centre, b - centre) / mean((training - centre)^2))
  }
  range <- max(training) - min(training)
  (range - abs(outer(pmin(pmax(a, min(training)), max(training)), b, "-"))) / range
}

largest <- checked <- tolerance * 0
where <- setNames(character(length(tolerance)), names(tolerance))
note <- function(what, saved, recomputed, key) {
  alike <- length(saved) == length(recomputed) && all(is.na(saved) == is.na(recomputed))
  gap <- if (alike) max(0, abs(saved - recomputed) / pmax(1, abs(recomputed)), na.rm = TRUE) else Inf
  checked[what] <<- checked[what] + length(recomputed)
  if (gap > largest[what]) {
    largest[what] <<- gap
    where[what] <<- key
  }
}

variables <- read("crosscheck", "variables.csv")
variables <- split(variables, variables$cohort)
cohorts <- lapply(setNames(nm = names(variables)), function(number) {
  read.csv(file.path(folder, "crosscheck", paste0("cohort-", number, ".csv")), colClasses = "numeric")
})
splits <- read("crosscheck", "splits.csv")
fits <- read("crosscheck", "fits.csv")
saved <- list(
  coef = by_fit("crosscheck/coefficients.csv", "coef"),
  weight = by_fit("crosscheck/weights.csv", "weight"),
  train_c = by_fit("scores.csv", "train_c"),
  test_c = by_fit("scores.csv", "test_c")
)
scores <- read("scores.csv")
for (key in setdiff(fit_key(scores)[scores$test_c != ""], fit_key(fits))) note("c_index", 0, NA, key)

fits_of <- split(fits, split_key(fits))
for (s in seq_len(nrow(splits))) {
  cohort <- cohorts[[splits$cohort[s]]]
  train <- numbers(splits$train[s])
  test <- numbers(splits$test[s])
  all <- prepare(cohort, variables[[splits$cohort[s]]], numbers(splits$columns[s]), train)
  x <- droplevels(all[train, , drop = FALSE])
  varies <- vapply(x, function(column) length(unique(column)) > 1, TRUE)
  here <- fits_of[[split_key(splits[s, ])]]

  for (f in seq_len(NROW(here))) {
    fit <- here[f, ]
    key <- fit_key(fit)
    risk <- split(numbers(fit$ranks), rep(c("train_c", "test_c"), c(length(train), length(test))))
    for (part in names(risk)) {
      y <- with(cohort[if (part == "train_c") train else test, ], Surv(time, event))
      c_index <- concordancefit(y, risk[[part]], reverse = TRUE, std.err = FALSE)$concordance
      note("c_index", saved[[part]][[key]], c_index, key)
    }
    if (fit$family != "") {
      effects <- regress(x, cohort$time[train], cohort$event[train], fit$family)
      note("coefficients", saved$coef[[key]], unlist(lapply(effects, `[[`, "coef")), key)
    }
    if (fit$kernel == "") next
    size <- varies
    if (fit$kernel == "ensemble") {
      size <- varies * ensemble_sizes(effects, x, cohort$event[train], fit$per, fit$cap == "1")
      if (all(size == 0)) size <- varies
    }
    weights <- size / sum(size)
    note("weights", saved$weight[[key]], weights, key)
    if (fit$gram == "[]") next
    gram <- 0
    for (k in which(varies)) {
      a <- all[head(test, 10), k]
      gram <- gram + weights[k] * one_kernel(fit$kernel, x[[k]], a, head(x[[k]], 10), sum(varies))
    }
    note("gram", numbers(fit$gram), c(gram), key)
  }
}

failed <- largest > tolerance
print(data.frame(checked, largest, tolerance, where, verdict = ifelse(failed, "FAILED", "ok")),
      digits = 3, width = 200)
quit(status = as.integer(any(failed)))
