apiVersion: leather/v1
kind: Agent
metadata: {name: labeller}
spec:
  temperature: 0
  outputSchema:
    type: object
    properties:
      label: {enum: [praise, complaint, question]}
    required: [label]
    additionalProperties: false
  systemPrompt: |
    Label the message of a customer as praise, complaint or question.
    Praise says that something is good. A complaint says that something is wrong. A question asks for information.

    I love this hat. {"label": "praise"}
    The hat arrived torn. {"label": "complaint"}
    Do you have this hat in red? {"label": "question"}
    Terrible service, and very slow. {"label": "complaint"}
    What does postage cost? {"label": "question"}
    Excellent service, thanks! {"label": "praise"}
