# ---- The risk, which is a sum of terms ----

# A basis has a coefficient per knot, and a last one for a gap. `coef` has a function per column.
evaluate <- function(basis, coef, x) {
  knots <- basis$knots
  count <- length(knots)
  if (basis$shape == "levels" || count == 1) {
    place <- ifelse(is.na(x), count + 1, match(x, knots, nomatch = 1))
    return(coef[place, , drop = FALSE])
  }
  left <- findInterval(x, knots, all.inside = TRUE)
  share <- (x - knots[left]) / diff(knots)[left]
  if (basis$shape == "curve") share <- pmin(pmax(share, 0), 1)
  left[is.na(x)] <- count
  share[is.na(x)] <- 1
  between <- function(values, weigh) {
    values[left, , drop = FALSE] * weigh(1 - share) +
      values[left + 1, , drop = FALSE] * weigh(share)
  }
  if (basis$shape != "spline") return(between(coef, identity))
  # Each knot adds f'' h^2 (u^3 - u) / 6, with u its weight; outside, the tangent does.
  second <- matrix(basis$second, count + 1, byrow = TRUE) %*% coef
  cubic <- function(u) ifelse(u < 0, -u, ifelse(u > 1, 2 * (u - 1), u^3 - u))
  between(coef, identity) + between(second, cubic) * c(diff(knots)^2, 0)[left] / 6
}

# A row per patient, and a column per coefficient that has a covariance.
term_design <- function(term, x) {
  parts <- lapply(term$bases, function(basis) {
    evaluate(basis, diag(length(basis$knots) + 1), x[[basis$variable + 1]])
  })
  if (length(parts) < 2) return(do.call(cbind, parts))
  do.call(cbind, lapply(seq_len(ncol(parts[[1]])), function(k) parts[[1]][, k] * parts[[2]]))
}

contribution <- function(term, x) {
  if (!is.null(term$block)) {
    centred <- x[[term$block + 1]]
    return(drop(replace(centred, is.na(centred), 0) %*% term$coef))
  }
  if (length(term$bases) == 2) return(drop(term_design(term, x) %*% term$coef))
  drop(evaluate(term$bases[[1]], matrix(term$coef), x[[term$bases[[1]]$variable + 1]]))
}

design <- function(cause, x) {
  do.call(cbind, c(list(matrix(0, NROW(x[[1]]), 0)), lapply(cause$terms, term_design, x = x)))
}

covariance <- function(cause) {
  size <- floor(sqrt(2 * length(cause$covariance)))
  upper <- matrix(0, size, size)
  upper[upper.tri(upper, diag = TRUE)] <- cause$covariance
  upper + t(upper) - diag(diag(upper), size)
}

# Each patient's hazard ratio, and its limits, to the same patient with one variable changed.
hazard_ratios <- function(x, name, reference) {
  if (!model$has_errors) refuse("This model has no hazard ratios or intervals.")
  k <- find(name, vapply(model$variables, `[[`, "", "name"), name_key)
  if (is.na(k) || (k - 1) %in% model$strata || (v <- model$variables[[k]])$kind == "block") {
    refuse(quoted(name), " is no variable with a hazard ratio.")
  }
  usual <- if (v$kind == "continuous") v$fill else v$range[1]
  code <- if (is.null(reference)) usual else suppressWarnings(encode(reference, v))
  if (v$kind == "nominal" && code %in% UNSEEN) refuse("The levels are ", quoted(v$levels), ".")
  cause <- model$causes[[1]]
  change <- design(cause, x) - design(cause, replace(x, k, list(rep(code, length(x[[k]])))))
  coef <- unlist(lapply(cause$terms, function(term) if (is.null(term$block)) term$coef))
  se <- sqrt(pmax(rowSums((change %*% covariance(cause)) * change), 0))
  ratios <- lapply(c(0, -Z, Z), function(z) bounded_exp(drop(change %*% coef) + z * se))
  structure(ratios, names = paste0("hazard_ratio", c("", "_lower", "_upper"), "_of_", v$name))
}
