"""Reading or not, from 10 s of an unseen person's gaze. The simulated recordings stand in for yours."""

from sklearn import linear_model, model_selection, pipeline, preprocessing

import gazebench

tasks = {name: gazebench.read(name, participants=4, rate_hz=30) for name in ("sim_reading", "sim_everyday")}
rows = [(own.between(0, 10_000), task, own.participant) for task in tasks for own in tasks[task]]
windows, labels, people = zip(*rows, strict=True)
embedder, scaler = gazebench.WindowEmbedder("pretrained"), preprocessing.StandardScaler()
classifier = pipeline.make_pipeline(embedder, scaler, linear_model.LogisticRegression())
folds = model_selection.StratifiedGroupKFold(4)
scores = model_selection.cross_val_score(classifier, windows, labels, groups=people, cv=folds)
print(f"Accuracy on unseen people: {scores.mean():.0%}")
