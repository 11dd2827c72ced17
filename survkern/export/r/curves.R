# ---- From risks to probabilities ----
# Both kinds of model give functions of a time, for patients who are free of events at `given`.

Z <- 1.959963984540054
bounded_exp <- function(x) exp(pmin(pmax(x, -200), 200))
phi <- function(a) ifelse(a == 0, 1, -expm1(-a) / a)

running_sums <- function(m) {
  for (k in seq_len(ncol(m))[-1]) m[, k] <- m[, k] + m[, k - 1]
  m
}

# A baseline gains hazard in segments of time: evenly or, if a segment is stepped, at its end.
# With A_k the hazard of cause k in a segment, A that of all causes, and S the survival before
# it, the survival after it is S exp(-A), and the incidence in it is S A_k phi(A).
proportional <- function(baseline, risks, given) {
  ratio <- bounded_exp(sweep(risks, 2, model$slopes, `*`))
  hazard <- do.call(rbind, baseline$hazard)
  right <- baseline$times
  left <- c(0, right[-length(right)])
  even <- !baseline$stepped
  come <- function(time) {
    ifelse(time >= right, 1, ifelse(even & time > left, (time - left) / (right - left), 0))
  }
  share <- function(time) come(time) - if (given > 0) come(given) else 0
  lengths <- function(time) pmax(pmin(right, time) - pmax(left, given), 0)
  segments <- function(time, cause = 1) {
    gains <- sweep(hazard, 2, share(time), `*`)
    total <- ratio %*% gains
    before <- exp(-cbind(0, running_sums(total))[, seq_along(right), drop = FALSE])
    list(before = before, own = outer(ratio[, cause], gains[cause, ]), total = total)
  }

  # The derivative of the cumulative hazard, or of the first cause's incidence, by each A_k.
  slopes <- function(time, of_incidence) {
    if (!of_incidence) return(function(k) matrix(1, nrow(ratio), length(right)))
    s <- segments(time)
    gains <- s$before * s$own * phi(s$total)
    bend <- ifelse(s$total < 1e-5, -0.5, (exp(-s$total) - phi(s$total)) / s$total)
    shared <- s$before * s$own * bend - (rowSums(gains) - running_sums(gains))
    function(k) shared + s$before * phi(s$total) * (k == 1)
  }

  list(
    cumulative = function(time) drop(ratio %*% (hazard %*% share(time))),
    incidence = function(time, cause = 1) {
      s <- segments(time, cause)
      pmin(rowSums(s$before * s$own * phi(s$total)), 1)
    },
    restricted_mean = function(time) {
      s <- segments(time)
      drop((s$before * phi(sweep(s$total, 2, even, `*`))) %*% lengths(time))
    },
    median = function() {
      end <- max(right)
      gains <- ratio %*% sweep(hazard, 2, share(end), `*`)
      excess <- running_sums(gains) - log(2)
      segment <- pmin(rowSums(excess < 0) + 1, length(right))
      cell <- cbind(seq_along(segment), segment)
      early <- pmin(pmax(excess[cell] / pmax(gains[cell], 1e-100), 0), 1)
      ifelse(excess[cell] < -1e-12, Inf, right[segment] - (lengths(end) * even)[segment] * early)
    },
    # The delta method. With g the derivative by the baseline's gains dH in one cause, and
    # q = x (g . dH) - g . drift, that cause adds g^2 . variance + q' V q.
    standard_error = function(time, errors, of_incidence) {
      slope <- slopes(time, of_incidence)
      variance <- 0
      for (k in seq_along(errors)) {
        g <- slope(k)
        gain <- share(time)
        a <- drop(g %*% (hazard[k, ] * gain))
        drift <- matrix(baseline$drift[[k]], length(right), byrow = TRUE)
        q <- errors[[k]]$design * a - g %*% (drift * gain)
        quadratic <- rowSums((q %*% errors[[k]]$covariance) * q) + a^2 * errors[[k]]$of_blocks
        own <- drop(g^2 %*% (baseline$variance[[k]] * gain))
        variance <- variance + ratio[, k]^2 * (own + quadratic)
      }
      sqrt(pmax(variance, 0))
    }
  )
}

# log T = location - risk + scale * W, with the family's error W.
accelerated <- function(aft, risks, given) {
  from_zero <- function(time) {
    error <- (log(time) + risks[, 1] - aft$location) / aft$scale
    switch(aft$family,
      weibull = bounded_exp(error),
      lognormal = -stats::pnorm(-error, log.p = TRUE),
      loglogistic = -stats::plogis(-error, log.p = TRUE)
    )
  }
  cumulative <- function(time) from_zero(time) - if (given > 0) from_zero(given) else 0
  list(
    cumulative = cumulative,
    # Gauss and Legendre's rule in the root of time, with nodes by Golub and Welsch's method.
    restricted_mean = function(time) {
      jacobi <- matrix(0, 100, 100)
      jacobi[cbind(2:100, 1:99)] <- 1:99 / sqrt(4 * (1:99)^2 - 1)
      rule <- eigen(jacobi, symmetric = TRUE)
      area <- function(root, w) exp(-cumulative(given + (time - given) * root^2)) * w * root
      Reduce(`+`, Map(area, (rule$values + 1) / 2, 2 * rule$vectors[1, ]^2)) * (time - given)
    },
    median = function() {
      hazard <- log(2) + from_zero(given)
      error <- switch(aft$family,
        weibull = log(hazard),
        lognormal = -stats::qnorm(-hazard, log.p = TRUE),
        loglogistic = -stats::qlogis(-hazard, log.p = TRUE)
      )
      bounded_exp(aft$location - risks[, 1] + aft$scale * error)
    }
  )
}

curves_of <- function(stratum, risks, given) {
  if (is.null(model$aft)) proportional(model$baselines[[stratum]], risks, given) else
    accelerated(model$aft, risks, given)
}

# A cumulative hazard's limits, which are symmetric on the log scale.
log_limits <- function(hazard, se) {
  factor <- exp(pmin(Z * se / ifelse(hazard > 0, hazard, Inf), 100))
  list(low = hazard / factor, high = hazard * factor)
}
