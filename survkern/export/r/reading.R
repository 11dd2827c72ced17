# ---- From a data frame to values, ranks from 1 or level codes from 0, with NA for gaps ----

UNSEEN <- -1
numbers <- function(text) scan(text = text, quiet = TRUE)
refuse <- function(...) stop(..., call. = FALSE, domain = NA)
warn <- function(...) warning(..., call. = FALSE, domain = NA)
listing <- function(x) paste0(toString(x[seq_len(min(6, length(x)))]), if (length(x) > 6) ", ...")
quoted <- function(text) listing(encodeString(text, quote = "'"))

# Values as text, so that 1 and "1" are one level. Text of no known encoding is taken for UTF-8.
label <- function(x) {
  if (is.numeric(x)) {
    text <- sprintf("%.17g", as.double(x))
    for (digits in 16:15) {
      short <- sprintf("%.*g", digits, as.double(x))
      same <- which(suppressWarnings(as.numeric(short)) == x)
      text[same] <- short[same]
    }
    text <- ifelse(x == round(x), sprintf("%.0f", x + 0), text)
    return(as.character(text))
  }
  text <- as.character(x)
  bare <- Encoding(text) == "unknown" & validUTF8(text)
  text[bare] <- iconv(text[bare], "UTF-8", "UTF-8")
  enc2utf8(text)
}

# What is left of text when stray spaces, letter case and the form of accents are set aside.
name_key <- function(text, fold = TRUE) {
  text <- gsub("[\u200b\ufeff]", "", text)
  text <- trimws(gsub("[ \t\r\n\u00a0\u2000-\u200a\u202f\u3000]+", " ", text))
  if (!fold) return(text)
  vapply(text, USE.NAMES = FALSE, FUN.VALUE = "", function(one) {
    points <- utf8ToInt(one)
    points <- points - 0xfee0 * (points > 0xff00 & points < 0xff5f)  # Full-width letters.
    at <- match(points, model$folding$from)
    paste(ifelse(is.na(at), intToUtf8(points, TRUE), model$folding$to[at]), collapse = "")
  })
}

# And a full stop, or a number's padding. In a genotype, AA, Aa and aa are three levels.
level_key <- function(text) {
  key <- sub("(?<=[\\p{L}\\p{M}_])\\.$", "", name_key(text), perl = TRUE)
  key <- sub("^0*([0-9]+)([.,]0+)?$", "\\1", key, perl = TRUE)
  genotype <- grepl("^([a-hj-z])\\1$", key, perl = TRUE)
  ifelse(genotype, substr(name_key(text, fold = FALSE), 1, 2), key)
}

# Each text's place among the known ones: as it is, or else by a key that only one of them has.
find <- function(text, known, key, at = match(text, known)) {
  if (!anyNA(at)) return(at)
  keys <- key(known)
  keys[keys %in% keys[duplicated(keys)]] <- NA
  at[is.na(at)] <- match(key(text[is.na(at)]), keys, incomparables = NA)
  at
}

columns_of <- function(newdata, wanted) {
  known <- label(names(newdata))
  if (length(twice <- intersect(wanted, known[duplicated(known)]))) {
    refuse("Duplicate column names: ", quoted(twice), ".")
  }
  at <- match(wanted, known)
  spare <- function(key) function(text) ifelse(text %in% wanted[!is.na(at)], NA, key(text))
  at <- find(wanted, known, spare(name_key), at)
  at <- find(wanted, known, spare(make.names), at)  # As read.csv renames them.
  if (anyNA(at) || anyDuplicated(at)) {
    refuse("There is no column ", quoted(wanted[is.na(at) | at %in% at[duplicated(at)]]),
           ". If read.csv renamed it, pass check.names = FALSE.")
  }
  unclass(newdata)[at]
}

read_numbers <- function(x, name) {
  if (!is.numeric(x) && !is.logical(x)) {
    text <- trimws(as.character(x))
    x <- suppressWarnings(as.numeric(text))
    if (any(stray <- is.na(x) & !is.na(text) & nzchar(text))) {
      refuse("Column ", quoted(name), " must hold numbers, not ", quoted(unique(text[stray])), ".")
    }
  }
  if (any(abs(x) > 1e100, na.rm = TRUE)) refuse("Column ", quoted(name), " is infinite or huge.")
  as.double(x)
}

read_levels <- function(x, v) {
  distinct <- unique(x[!is.na(x)])
  text <- label(distinct)
  at <- find(text, v$levels, level_key)
  # read.csv takes a column that holds only F, or only T, for a logical one.
  if (is.logical(x)) at <- find(substr(text, 1, 1), v$levels, identity, at)
  blank <- is.na(at) & !nzchar(trimws(text))
  if (any(unseen <- is.na(at) & !blank)) {
    said <- paste0("Column ", quoted(v$name), " has levels that the training rows lack")
    if (v$kind == "ordinal") {
      refuse(said, ": ", quoted(text[unseen]), ". They have no rank among ", quoted(v$levels), ".")
    }
    warn(said, ", or that were too rare to save: ", quoted(text[unseen]), ".")
  }
  ifelse(unseen, UNSEEN, at - (v$kind == "nominal"))[match(x, distinct)] + 0
}

middle_of <- function(x) mean(sort(x)[c(length(x) + 1, length(x) + 2) %/% 2])

# Stop if a whole column is in other units than in training, and name a lone far value.
check_units <- function(x, v) {
  known <- x[!is.na(x)]
  is_far <- function(value) value < v$usual[1] | value > v$usual[2]
  training <- sprintf("far outside the training rows' %.4g to %.4g", v$range[1], v$range[2])
  outside <- max(sum(known < v$range[1]), sum(known > v$range[2]))
  if (outside > 0.9 * length(known) && length(unique(known)) > 2) {
    ratio <- middle_of(known) / v$fill
    rescaled <- v$fill > 0 && v$range[1] >= 0 && !(ratio > 0.2 && ratio < 5)
    if (rescaled || is_far(middle_of(known))) {
      refuse("Column ", quoted(v$name),
             sprintf(" runs from %.4g to %.4g, ", min(known), max(known)),
             training, ", so it is probably in other units. Convert it.")
    }
  }
  if (length(far <- which(is_far(x)))) {
    warn("Column ", quoted(v$name), " has ", listing(sprintf("%g in row %d", x[far], far)), ", ",
         training, ". Check its units and its coding.")
  }
}

# A block's columns, less their training means.
read_block <- function(newdata, v) {
  columns <- Map(read_numbers, columns_of(newdata, v$levels), v$levels)
  x <- sweep(matrix(unlist(columns, use.names = FALSE), ncol = length(columns)), 2, v$means)
  sample <- function(places) places[(seq_along(places) - 1) %% (1 + length(places) %/% 200) == 0]
  used <- sample(which(v$sds > 0))
  scores <- abs(t(x[sample(seq_len(nrow(x))), used, drop = FALSE]) / v$sds[used])
  if (sum(!is.na(scores)) > 20 && (usual <- middle_of(scores[!is.na(scores)])) > 4) {
    refuse("The columns of block ", quoted(v$name), sprintf(" are typically %.3g", usual),
           " standard deviations from the training rows' means. Normalise them in the same way.")
  }
  x
}

encode <- function(x, v) {
  if (v$kind == "empty") return(numeric(length(x)))
  if (v$kind == "continuous") read_numbers(x, v$name) else read_levels(x, v)
}

read_patients <- function(newdata) {
  if (!is.data.frame(newdata)) newdata <- data.frame(newdata, check.names = FALSE)
  names <- vapply(model$variables, `[[`, "", "name")
  alone <- vapply(model$variables, `[[`, "", "kind") != "block"
  x <- vector("list", length(names))
  x[alone] <- Map(encode, columns_of(newdata, names[alone]), model$variables[alone])
  x[!alone] <- lapply(model$variables[!alone], read_block, newdata = newdata)
  for (k in which(alone)) {
    if (!is.null(model$variables[[k]]$usual)) check_units(x[[k]], model$variables[[k]])
  }
  if (any(gaps <- vapply(x, anyNA, NA))) {
    warn("Missing values ", if (model$gap_effects) "have an effect of their own" else
      "were filled with the training rows' median or most frequent level",
      ": ", quoted(names[gaps]), ".")
  }
  x
}

# Each patient's baseline.
stratum_of <- function(x, rows) {
  if (!length(model$strata)) return(rep(1L, rows))
  places <- unlist(model$strata) + 1
  key <- function(values) do.call(paste, lapply(values, label))
  known <- vapply(model$baselines, function(baseline) key(as.list(baseline$key)), "")
  if (anyNA(stratum <- match(key(x[places]), known))) {
    refuse("Rows ", listing(which(is.na(stratum))), " are in a stratum of ",
           quoted(vapply(model$variables[places], `[[`, "", "name")),
           " that is missing, or that the training rows lack, so it has no baseline.")
  }
  stratum
}
