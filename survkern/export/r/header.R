# A survival model's predictions, in base R. For research only: this is not a medical device.
#
#   source("score.R")
#   predict_survkern(newdata, times)
#
# newdata          a data frame with the model's variables; NA is a gap
# times            when to give survival, its 95% limits, and any cumulative incidence
# given            a time that the patients have reached free of every event
# groups           the number of risk groups; 1 is the lowest risk
# restricted_mean  TRUE adds the mean survival up to each time
# hazard_ratio     as list(age = 60): adds each patient's hazard ratio to that reference
# explain          TRUE adds each term's contribution to the risk
#
# It returns the columns of `survkern predict`. The model's numbers are at the end of this file.
