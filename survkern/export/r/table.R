# ---- The table of predictions ----

# Each quantity at one time.
at_time <- function(time, curves, errors, restricted_mean) {
  hazard <- curves$cumulative(time)
  found <- list(survival = exp(-hazard))
  if (model$has_errors) {
    limits <- log_limits(hazard, curves$standard_error(time, errors, FALSE))
    found <- c(found, list(survival_lower = exp(-limits$high), survival_upper = exp(-limits$low)))
  }
  if (length(model$competing)) {
    found$incidence <- curves$incidence(time)
    if (model$has_errors) {
      free <- pmax(1 - found$incidence, 1e-300)
      limits <- log_limits(-log(free), curves$standard_error(time, errors, TRUE) / free)
      found$incidence_lower <- -expm1(-limits$low)
      found$incidence_upper <- -expm1(-limits$high)
    }
    others <- lapply(seq_along(model$competing) + 1, curves$incidence, time = time)
    found <- c(found, structure(others, names = paste0("competing_", model$competing)))
  }
  if (restricted_mean) found$restricted_mean <- curves$restricted_mean(time)
  structure(found, names = paste0(names(found), "_at_", label(time)))
}

# The columns for some patients of one stratum.
predict_batch <- function(x, stratum, times, given, cuts, restricted_mean, hazard_ratio, explain) {
  parts <- lapply(model$causes, function(cause) lapply(cause$terms, contribution, x = x))
  risks <- do.call(cbind, lapply(parts, Reduce, f = `+`, init = numeric(NROW(x[[1]]))))
  if (!all(is.finite(risks))) refuse("Some rows lie too far outside the training rows.")
  curves <- curves_of(stratum, risks, given)
  ranking <- if (!length(model$competing) && !length(model$strata)) risks[, 1] else
    curves_of(stratum, risks, 0)$incidence(model$reference_time)
  errors <- if (model$has_errors && length(times)) lapply(model$causes, function(cause) {
    of_blocks <- sum(unlist(lapply(cause$terms, `[[`, "variance")))
    list(design = design(cause, x), covariance = covariance(cause), of_blocks = of_blocks)
  })
  by_time <- lapply(times, at_time, curves, errors, restricted_mean)
  by_quantity <- order(sequence(lengths(by_time)))
  names(parts[[1]]) <- sprintf("effect_of_%s", vapply(model$causes[[1]]$terms, `[[`, "", "name"))
  c(
    list(risk = risks[, 1], risk_group = findInterval(ranking, cuts, left.open = TRUE) + 1L),
    list(median_survival = curves$median()),
    do.call(c, by_time)[by_quantity],
    unlist(unname(Map(hazard_ratios, list(x), label(names(hazard_ratio)), hazard_ratio)), FALSE),
    if (explain) parts[[1]]
  )
}

predict_survkern <- function(newdata, times = numeric(), given = 0, groups = 3,
                             restricted_mean = FALSE, hazard_ratio = list(), explain = FALSE) {
  times <- unique(as.double(times))
  asked <- c(times, given)
  if (length(given) != 1 || anyNA(asked) || any(asked < given | asked < 0)) {
    refuse("Times count from the origin, so none can be missing, negative or before given.")
  }
  if (!isTRUE(groups %in% 2:10)) refuse("groups must be from 2 to 10.")
  if (length(names(hazard_ratio)) < length(hazard_ratio)) {
    refuse("Give hazard_ratio with names, as list(age = 60).")
  }
  x <- read_patients(newdata)
  if (!(rows <- NROW(x[[1]]))) refuse("newdata has no rows.")
  stratum <- stratum_of(x, rows)
  if (length(short <- which(model$ends[stratum] < max(asked)))) {
    refuse("Patients like those in rows ", listing(short), " were followed to ",
           model$ends[stratum[short[1]]], ", so their survival at ", max(asked), " is unknown.")
  }
  cuts <- model$cut_points[[groups - 1]]
  if (length(cuts) + 1 < groups) warn("Tied risks allow only ", length(cuts) + 1, " group(s).")
  if (model$slopes[1] == 0) {
    warn("On patients that it had not seen, this model did no better than chance.")
  }
  if (given < model$thin_until) {
    warn("Few patients had entered before time ", model$thin_until, ", so survival from ", given,
         " is poorly known. Ask for it from a later time, with given.")
  }
  # In batches that are small enough for a matrix of patients by segments, or by coefficients.
  width <- max(1000, lengths(lapply(model$baselines, `[[`, "times")))
  batches <- split(seq_len(rows), stratum + max(stratum) * (seq_len(rows) %/% ceiling(5e6 / width)))
  tables <- lapply(unname(batches), function(batch) {
    own <- lapply(x, function(m) if (is.matrix(m)) m[batch, , drop = FALSE] else m[batch])
    predict_batch(own, stratum[batch[1]], times, given, cuts, restricted_mean, hazard_ratio,
                  explain)
  })
  back <- order(unlist(batches, use.names = FALSE))
  columns <- lapply(seq_along(tables[[1]]), function(k) unlist(lapply(tables, `[[`, k))[back])
  labels <- if (is.data.frame(newdata)) attr(newdata, "row.names") else seq_len(rows)
  structure(columns, names = names(tables[[1]]), row.names = labels, class = "data.frame")
}
